#pragma once

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Function.h>

/// What the plugin and the worker both ask of a function's IR.
namespace halo {

inline bool has_loop(const llvm::Function& function) {
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
    FindFunctionBackedges(function, back_edges);
    return !back_edges.empty();
}

inline llvm::StringRef features_of(const llvm::Function& function) {
    return function.getFnAttribute("target-features").getValueAsString();
}

} // namespace halo
