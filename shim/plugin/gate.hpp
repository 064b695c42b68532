#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

namespace halo::plugin {

/// Whether calls of a function can be diverted, and do enough work to hide the check.
bool deserves_gate(const llvm::Function& function);

/// Puts the dormant check before a function's first instruction, and returns the word that it tests.
llvm::GlobalVariable* add_gate(llvm::Function& function, bool before_lto);

/// The size of the check that add_gate() has put in.
unsigned check_size(const llvm::Function& function);

/// A function of the runtime. An empty one stands in where that is missing, so any linker command works.
llvm::Function* runtime_function(llvm::Module& module, llvm::StringRef name, llvm::FunctionType* type);

/// Gates move all code along, and a tight loop that comes to straddle two cache lines can lose a sixth of its
/// speed. This starts the small inner loops of nests on a line.
void align_tight_loops(llvm::Function& function);

/// This very definition of a function, even if its symbol is bound to another.
llvm::Constant* local_entry(llvm::Function& function);

} // namespace halo::plugin
