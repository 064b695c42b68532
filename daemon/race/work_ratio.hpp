#pragma once

#include "base/clock.hpp"
#include "model/trial.hpp"
#include "shim/abi/arena.hpp"

#include <optional>

namespace halo {

/// What a program did in one turn of an image's trial.
struct Turn {
    std::array<std::uint64_t, abi::Pool::markers> marks{}; ///< the calls of each marker in the turn's own arm
    std::uint64_t strays = 0; ///< those in the other arm, from code that had begun before the turn
    Seconds cpu{};            ///< in user and kernel mode
    double unevenness = 0;    ///< how far its two halves disagreed

    /// Of two halves that follow each other.
    static Turn joined(const Turn& first, const Turn& second);
    [[nodiscard]] std::uint64_t work() const;
};

/// The CPU time that the same work took in two adjacent turns, as a Judge takes it. Nothing if the turns say
/// too little, or were not of one arm each.
///
/// Each marker gives a ratio, and the median counts, so one that follows a timer does no harm. Where they
/// disagree, or the halves of a turn do, the program was at different kinds of work, and the pair weighs
/// less. So it does where few markers claim a large ratio. Both arms are treated alike, so equal code gives
/// differences that are symmetric about zero.
std::optional<BlockPair> compare_turns(const Turn& plain, const Turn& image);

} // namespace halo
