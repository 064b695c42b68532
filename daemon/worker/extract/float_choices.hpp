#pragma once

#include "worker/load/program_file.hpp"

namespace halo::worker {

/// The embedded IR is earlier than the binary, and may leave open a floating-point result that the build's
/// vectorizer, linker or code generator then chose. Returns why new code might choose otherwise, or null.
const char* float_obstacle(ProgramFile& program, const llvm::Function& function, FloatMode mode);

} // namespace halo::worker
