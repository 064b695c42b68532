#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include <vector>

namespace halo::compile {

/// An integer that may be one of the program's settings, and the instructions that would gain if it were
/// known.
struct Candidate {
    enum class Role : std::uint8_t { Divisor, Size, Flag, Shift, Factor, Bound };

    struct Use {
        llvm::Instruction* user;
        Role role;
    };

    llvm::Value* source; ///< an argument, a load, or the distance between two pointers
    std::vector<Use> uses;
};

/// In an order in which a candidate follows those that dominate it.
std::vector<Candidate> find_candidates(llvm::Function& function, const llvm::LoopInfo& loops);

/// The first place where a candidate's value can be looked at.
llvm::BasicBlock::iterator point_after(llvm::Value& source);

} // namespace halo::compile
