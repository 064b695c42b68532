#pragma once

#include "worker/load/program_file.hpp"

#include <llvm/IR/InstrTypes.h>

namespace halo::worker {

/// Whether a call is there to overwrite the stack below its caller, where earlier callees have left secrets.
/// Inlining those would move their locals out of its reach.
bool wipes_stack(ProgramFile& program, const llvm::CallBase& call);

} // namespace halo::worker
