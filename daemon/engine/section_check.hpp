#pragma once

#include "engine/workload.hpp"
#include "race/turns.hpp"
#include "report/books.hpp"

#include <random>

namespace halo {

/// Runs the pairs of a section's standing check: one now and then, and many while the winner is in doubt.
class SectionCheck {
public:
    struct Subject {
        SectionRoot root;
        Version winner;
        Version harness;
        double speedup = 1; ///< as far as is known
        unsigned block_calls = 1;
        Seconds call{};
    };

    /// The references must outlive the object.
    SectionCheck(Workload& workload, BlockTimer& timer, Books& books)
        : workload_(workload), timer_(timer), books_(books) {}

    [[nodiscard]] Time due() const { return due_; }
    void put_off(Time until) { due_ = until; }
    [[nodiscard]] bool is_running() const { return turns_.has_value(); }
    [[nodiscard]] bool times_threads() const {
        return turns_ && turns_->is_measuring() && turns_->has_threads();
    }
    /// The version that it is running; empty if none.
    [[nodiscard]] std::string winner() const { return turns_ ? subject_.winner.name : ""; }
    [[nodiscard]] bool includes(const Instance& instance) const {
        return turns_ && turns_->includes(instance);
    }

    void start(Subject subject, Time now);
    /// Ends it once it has what it came for. Returns the time of the winner's calls, if they have turned out
    /// to be far longer or shorter than they were taken to be.
    std::optional<Seconds> step(Time now);
    void stop();

private:
    /// One in a calm, by its share of the work.
    [[nodiscard]] std::vector<std::shared_ptr<Instance>> choose_instances(Time now);

    Workload& workload_;
    BlockTimer& timer_;
    Books& books_;
    std::minstd_rand random_{std::random_device()()};
    Time due_{};
    Subject subject_;
    bool began_in_doubt_ = false;
    bool has_pair_ = false;
    unsigned empty_checks_ = 0; ///< how many more have lately ended without a pair than with one
    std::optional<Turns> turns_;
    std::vector<std::weak_ptr<Instance>> instances_; ///< of those
};

} // namespace halo
