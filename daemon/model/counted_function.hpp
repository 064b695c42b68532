#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace halo {

/// Which control registers bear on some code's results. Each includes those before it. The last is for x87.
enum class FloatUse : std::uint8_t { None, Plain, Extended };

/// What a worker says of one function of an instrumented shard, so that halod can read its counters without
/// its IR. Counters are numbered from the function's first, which counts its entries.
struct CountedFunction {
    std::uint64_t entry = 0;
    std::uint32_t instructions = 0;
    std::uint32_t first_word = 0; ///< among the shard's counters
    /// A byte for each counter: the instructions of the block that it counts, up to 255; or 0 for another
    /// kind.
    std::string weights;
    std::vector<std::pair<std::uint32_t, std::uint64_t>> calls; ///< the counter of the block, and the callee
    std::vector<std::uint32_t> pointer_calls; ///< where each profile of their targets starts
    std::vector<std::uint32_t> values;        ///< the same for integers that may be settings
    FloatUse floats = FloatUse::None;
    bool can_have_door = false; ///< a door's registers are free at its entry
    bool can_be_inlined = false;
};

} // namespace halo
