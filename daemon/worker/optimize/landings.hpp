#pragma once

#include <llvm/IR/Module.h>

namespace halo::worker {

/// Keeps a backtrace safe that a signal handler takes while an exception is about to land in new code.
///
/// At the end of a throw, libgcc overwrites its own saved registers with those of the function that catches
/// or cleans up, the frame pointer first and the return address last. A backtrace then meets that function
/// with the wrong stack pointer, and takes some word of the stack for a return address. A build may survive
/// that by its frames' layout, which new code does not share. So each such function finds its frame by the
/// frame pointer, which is right by then.
///
/// For its last instructions, libgcc gives the landing pad as the return address, and a backtrace goes by the
/// rules of the byte before that. So the code generator is also made to put a nop there.
void steady_landings(llvm::Module& module);

} // namespace halo::worker
