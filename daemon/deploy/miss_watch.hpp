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

private:
    std::string winner_;
    double usual_ = 0;
};

} // namespace halo
