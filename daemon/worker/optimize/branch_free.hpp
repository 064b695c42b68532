#pragma once

#include <llvm/IR/PassInstrumentation.h>

namespace llvm {
class Module;
}

/// Any data may be a secret, so what the build chose by a select or a mask must not come to steer a branch or
/// an address. A select with weights is exempt: it was a branch in the build, or the build's timing revealed
/// its choice.
namespace halo::worker {

/// The code generator's own conversion of conditional moves ignores weights, so it is off, and weights count
/// for more.
inline constexpr char branch_free_options[] =
    "-x86-cmov-converter=false -disable-select-optimize -predictable-branch-threshold=94";

/// Keeps the optimizer from unswitching or threading a select.
void keep_selects(llvm::PassInstrumentationCallbacks& callbacks);

/// Forbids the code generator to branch on selects, and spells out as masks the selects for which the CPU has
/// no conditional move. Comes after all optimization.
void mask_selects(llvm::Module& module);

} // namespace halo::worker
