#pragma once

#include "model/trial.hpp"
#include "profile/block_size.hpp"

#include <span>
#include <vector>

namespace halo {

struct CallTimes {
    double mean_seconds = 0;
    unsigned block_calls = 1;   ///< how many calls a trial should time together
    bool has_long_tail = false; ///< a few calls are far longer than the rest
};

/// Times consecutive calls of a root, to size the blocks of later trials.
class CallTiming {
public:
    /// Each block is one call.
    void add(std::span<const BlockPair> pairs);
    /// When `hurried`, any number of calls will do.
    [[nodiscard]] bool has_enough(bool hurried) const;
    [[nodiscard]] CallTimes result() const;

private:
    std::vector<double> calls_;
    double seconds_ = 0;
};

} // namespace halo
