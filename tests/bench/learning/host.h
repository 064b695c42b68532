#pragma once

#include "tests/bench/service/stage.h"

#include <set>

namespace halo::bench {

/// A program's speed against its plain build's, measured from outside after some trials.
struct Milestone {
    unsigned trials = 0;
    double speedup = 1;
};

using Climb = std::vector<Milestone>;

/// The speed-up of the code that was in after this many trials.
double speedup_after(const Climb& climb, unsigned trials);
/// Infinite if it was never reached.
double trials_to_reach(const Climb& climb, double speedup);

/// A daemon with the budget and the allowance of `haloctl run`, and one program under it.
class Host {
public:
    /// `tune` holds more lines for the policy.
    Host(const Scenario& scenario, const std::string& name, const std::string& tune = "",
         const std::string& daemon_options = "");

    /// Replaces the program that it has. The file gets `name`, if there is one.
    void serve(const Program& program, const std::string& name = "");
    /// Runs a lap, and returns is_done().
    bool work();
    [[nodiscard]] bool is_done() const { return is_at_rest(status_); }
    [[nodiscard]] unsigned trials() const;
    /// With the daemon paused, by interleaved laps.
    double measure();
    /// Works until the daemon is done or has had its trials, and measures after each new winner.
    Climb climb(unsigned most_trials, Seconds longest);

private:
    Stage stage_;
    std::unique_ptr<Server> plain_;
    std::unique_ptr<Server> tuned_;
    std::set<std::string> replaced_; ///< the sections of earlier programs
    Status status_;                  ///< with only this program's sections
    int laps_ = 0;
};

} // namespace halo::bench
