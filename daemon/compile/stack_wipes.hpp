#pragma once

#include "compile/program.hpp"

#include <llvm/IR/InstrTypes.h>

namespace halo::compile {

/// Whether a call is there to overwrite the stack below its caller, where earlier callees have left secrets.
/// Inlining those would move their locals out of its reach.
bool wipes_stack(Program& program, const llvm::CallBase& call);

} // namespace halo::compile
