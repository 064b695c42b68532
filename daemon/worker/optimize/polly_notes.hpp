#pragma once

#include "worker/optimize/notes.hpp"

#include <llvm/IR/PassInstrumentation.h>

namespace halo::worker {

/// Polly makes no remark on what it does, so this compares the loops before and after it.
void note_what_polly_does(llvm::PassInstrumentationCallbacks& callbacks, const Configuration& configuration,
                          Notes& notes);

} // namespace halo::worker
