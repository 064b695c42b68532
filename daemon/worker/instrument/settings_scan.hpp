#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include <vector>

namespace halo::worker {

/// An integer that may be one of the program's settings, and the instructions that would gain if it were
/// known.
struct Candidate {
    enum class Role : std::uint8_t { Divisor, Size, Flag, Shift, Factor, Bound };

    struct Use {
        llvm::Instruction* user;
        Role role;
    };

    /// An argument, a load, or the distance between two pointers; or, if only some of its bits bear on the
    /// timing, the comparison or mask that takes those.
    llvm::Value* source;
    llvm::Instruction* sampled_before; ///< where the timing comes to depend on it
    std::vector<Use> uses;
};

/// In an order in which a candidate follows those that dominate it. None can be a secret of constant-time
/// code.
std::vector<Candidate> find_candidates(llvm::Function& function);

} // namespace halo::worker
