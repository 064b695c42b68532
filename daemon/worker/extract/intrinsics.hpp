#pragma once

#include <llvm/IR/Module.h>

namespace halo::worker {

/// Whether an intrinsic is known to mean the same in another frame and on another CPU.
bool is_known_intrinsic(const llvm::Module& module, llvm::StringRef name);

} // namespace halo::worker
