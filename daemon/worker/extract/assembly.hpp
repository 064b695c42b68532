#pragma once

#include <llvm/IR/InstrTypes.h>

namespace halo::worker {

/// Whether a call of inline assembly means the same with any registers, in any frame and on any CPU. That is
/// known only of integer instructions that touch nothing but what their constraints declare.
bool is_movable_assembly(const llvm::CallBase& call);

} // namespace halo::worker
