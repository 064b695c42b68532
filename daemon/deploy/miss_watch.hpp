#pragma once

#include "attach/instance.hpp"

namespace halo {

/// How often the instance's copy of a winner has found a run-time constant changed, since the last call.
/// Throws if the process is out of reach.
std::uint64_t take_misses(const Instance& instance, SectionRoot section, const std::string& winner);

/// Tells from a winner's misses when the workload has changed under it.
class MissWatch {
public:
    /// The first misses are news. If the winner survives the check that follows, only many more are.
    bool is_news(const std::string& winner, double misses_per_second);
    /// A profile of long calls sees so few that a value may look constant by chance. The winner then misses
    /// seldom, but for much of the time. This holds only a few times. `call_seconds` are the original's.
    bool refutes_profile(double misses_per_second, double call_seconds);

private:
    std::string winner_;
    double usual_ = 0;
    unsigned refutations_ = 0;
};

} // namespace halo
