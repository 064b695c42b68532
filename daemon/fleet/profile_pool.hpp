#pragma once

#include "fleet/courier.hpp"
#include "store/line_profiles.hpp"

#include <map>

namespace halo::fleet {

/// Shares this host's profiles for the next build with its fleet, and joins them with the others'.
///
/// A profile names functions, so it is sealed with the digest of its file. Only those who have that file can
/// find it, read it, or make one.
class ProfilePool {
public:
    ProfilePool(LineProfiles& own, Courier& courier, std::filesystem::path state_directory)
        : own_(own), courier_(courier), state_directory_(std::move(state_directory)) {}

    /// Sends one profile, if one is new or due to be renewed.
    void step(Time now);
    /// See Control::line_profile(). With a fleet, a comment comes first and says what was pooled.
    std::string pooled(const std::string& exe, Time now);

private:
    struct Fetched {
        std::string text;
        unsigned profiles = 0;
    };
    struct Fetch {
        std::future<Fetched> outcome;
        Time asked; ///< last
    };

    [[nodiscard]] bool is_shared() const { return courier_.has_fleet() && courier_.settings().profiles; }
    [[nodiscard]] std::string label_of(const SectionKey& key) const;
    void send_next();
    std::future<Fetched> fetch(const std::string& exe);

    LineProfiles& own_;
    Courier& courier_;
    std::filesystem::path state_directory_;
    std::string url_; ///< of the fleet that the round is for
    Time next_round_{};
    Time resting_until_{};
    std::deque<SectionKey> unsent_;
    std::future<void> sending_;
    std::map<std::string, Fetch> fetches_; ///< by the paths of their programs
};

} // namespace halo::fleet
