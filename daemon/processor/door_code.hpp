#pragma once

#include <array>

namespace halo::worker {

/// The pieces of assembly that doors are made of, as formats for fmt. A door runs at a function's entry, and
/// uses only the registers that are free there. It leaves the stack as it is, so one rule for unwinding
/// covers all.
struct DoorCode {
    const char* landing;           ///< where a call through a pointer arrives
    const char* landing_from_gate; ///< where the runtime or a stub jumps to
    const char* jump;              ///< to {0}

    // {0} is an offset in the pool.
    const char* unless_set; ///< to {1}, if that byte is 0
    const char* set;
    const char* increment;
    const char* spend; ///< takes one from that word, and clears the byte at {1} if it falls below 0

    /// Goes to {2} unless this page of stack is known to be shallow. {0} and {1} are the factor and the shift
    /// of the hash.
    const char* check_page;
    /// Follows that, and goes to {0} if the page is shallow.
    const char* call_judge;
    const char* judge; ///< the body of halo.judge

    /// Each goes to {0} unless a control register has its default; one for each FloatUse but the first.
    std::array<const char*, 2> check_mode;
    const char* close_gate;     ///< at {0} in the file
    const char* set_iterations; ///< of the LoopControl that is the first argument, to {0}
};

} // namespace halo::worker
