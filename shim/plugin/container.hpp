#pragma once

#include <llvm/IR/Module.h>

namespace halo::plugin {

/// Whether the embedded copy of a module needs this global's body or initializer.
bool worth_embedding(const llvm::GlobalValue* global);

/// Whether a global is a constant table of label addresses, which belongs to one copy of its function.
bool is_label_table(const llvm::GlobalValue& global);

/// Trims `copy`, and stores it in `module` as an abi::Container.
llvm::GlobalVariable* add_container(llvm::Module& module, llvm::Module& copy, llvm::StringRef names);

} // namespace halo::plugin
