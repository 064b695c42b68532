#pragma once

#include <llvm/IR/PassInstrumentation.h>

namespace halo::plugin {

/// For some processors, the vectorizer keeps the order of a sum of products, but no longer fuses them, except
/// in the last few iterations. It runs after the IR is embedded, so this marks the function's record
/// afterwards.
void watch_for_split_sums(llvm::PassInstrumentationCallbacks& callbacks);

} // namespace halo::plugin
