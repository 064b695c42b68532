#pragma once

#include <llvm/IR/PassInstrumentation.h>

namespace llvm {
class Module;
}

/// Any data may be a secret, so what the build chose by a select or a mask must not come to steer a branch or
/// an address.
namespace halo::compile {

/// Turns off the code generator's own conversions of selects.
inline constexpr char branch_free_options[] =
    "-x86-cmov-converter=false -disable-cgp-select2branch -disable-select-optimize";

/// Keeps the optimizer from unswitching or threading a select.
void keep_selects(llvm::PassInstrumentationCallbacks& callbacks);

/// Spells out as masks the selects for which the CPU has no conditional move. Comes after all optimization.
void mask_selects(llvm::Module& module);

} // namespace halo::compile
