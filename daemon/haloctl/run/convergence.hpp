#pragma once

#include "base/clock.hpp"
#include "model/status.hpp"

#include <functional>
#include <map>

namespace halo {

/// Follows a job's programs through the daemon's statuses, and says when running it again is pointless.
class Convergence {
public:
    explicit Convergence(Time now) : started_(now), now_(now) {}

    /// `is_own` tells the job's processes from others; it is null if the daemon sees no others.
    void see(Status status, const std::function<bool(pid_t)>& is_own, Time now);
    void ran(Seconds length);

    [[nodiscard]] bool is_over() const;
    [[nodiscard]] bool has_tunable_section() const;
    /// For when it has none.
    [[nodiscard]] std::string why_nothing() const;

    /// The latest, with only the job's programs.
    [[nodiscard]] const Status& status() const { return status_; }
    [[nodiscard]] unsigned runs() const { return runs_; }
    /// A guess from 0 to 1, since a search does not know its own length.
    [[nodiscard]] double share() const;
    [[nodiscard]] std::string progress() const;

private:
    Status status_;
    std::map<std::pair<std::string, uid_t>, ProcessStatus> programs_; ///< a process of each, as last seen
    Time started_;
    Time now_;
    std::optional<Time> at_rest_since_;
    unsigned runs_ = 0;
    Seconds all_runs_{};
};

} // namespace halo
