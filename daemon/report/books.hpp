#pragma once

#include "build/account.hpp"
#include "race/standing_check.hpp"
#include "report/events.hpp"
#include "store/store.hpp"

namespace halo {

/// The account of a section or a hot set, and the standing check of its winner. A saving is booked only once
/// the check has measured it. Both are stored beside the section's code, so they go on over restarts and
/// short runs.
class Books {
public:
    /// Both references must outlive the object.
    Books(Store& store, SectionKey key, Events& events);

    [[nodiscard]] const Account& account() const { return account_; }
    [[nodiscard]] const StandingCheck& check() const { return check_; }

    /// The check starts again if this is another winner.
    void follow(const std::string& winner, unsigned threads = 1);
    /// Both take the CPU time of the same work; see StandingCheck.
    void checked(double original_seconds, double winner_seconds);
    void audited(double original_seconds, double winner_seconds);
    void doubt() { check_.doubt(); }

    /// These take CPU time: the program's, the part of that in the winner, Halo's, and what an experiment has
    /// cost.
    void used(Seconds time) { account_.used += time.count(); }
    void ran_winner(Seconds time) { unbooked_ += time; }
    void spent(Seconds time) { account_.spent += time.count(); }
    void lost(Seconds time);
    /// No check will vouch for the time that the winner has run since the last.
    void drop_unbooked() { unbooked_ = {}; }

    void save_now_and_then(Time now);
    void save();

private:
    void book();

    Store& store_;
    SectionKey key_;
    Events& events_;
    Account account_;
    unsigned threads_ = 1; ///< that the winner may use
    std::string winner_;
    StandingCheck check_; ///< of that
    Seconds unbooked_{};
    std::optional<Time> next_save_;
    std::string stored_;
};

} // namespace halo
