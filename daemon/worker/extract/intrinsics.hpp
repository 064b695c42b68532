#pragma once

#include <llvm/ADT/StringRef.h>

namespace halo::worker {

/// Whether an intrinsic is known to mean the same in another frame and on another CPU.
bool is_known_intrinsic(llvm::StringRef name);

} // namespace halo::worker
