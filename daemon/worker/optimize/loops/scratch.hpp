#pragma once

#include "worker/optimize/loops/footprint.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Dominators.h>

namespace halo::worker {

/// A loop, and the memory that it touches.
struct Touches {
    llvm::Loop& loop;
    llvm::LoopInfo& loops;
    llvm::ScalarEvolution& evolution;
    Footprints& footprints;
    const llvm::MapVector<Access*, Footprint>& accesses;
};

/// An array that each iteration of a loop fills before it reads any of it. So each thread can have a copy of
/// its own, if the one that takes the last iteration uses the real array.
struct Scratch {
    /// The first fills it. A test before the loop has to show that the others stay inside.
    llvm::SmallVector<Access*> accesses;
};

llvm::SmallVector<Scratch, 1> find_scratch(const Touches& touches, const llvm::DominatorTree& dominators);

/// Lays out one thread's copies of a loop's scratch arrays, by code in the preheader.
class ScratchCopies {
public:
    ScratchCopies(const Touches& touches, llvm::ArrayRef<Scratch> arrays);

    /// Leads the accesses to the copies at `room`, unless that is null. The builder stands before the loop.
    void use(llvm::IRBuilder<>& builder, llvm::Value& room) const;

    llvm::Value* size; ///< of all, in bytes
    llvm::Value* fit;  ///< whether all accesses stay inside, and the size is fair

private:
    struct Copy {
        const Scratch* scratch;
        llvm::Value* base;   ///< from which the addresses are computed
        llvm::Value* offset; ///< of that in the room
    };

    llvm::SmallVector<Copy> copies_;
};

} // namespace halo::worker
