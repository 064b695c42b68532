#pragma once

#include "worker/load/program_file.hpp"

namespace halo::worker {

/// Why a second copy of a function might not mean the same as the first; empty if it would.
std::string obstacle(ProgramFile& program, const llvm::Function& function, const Job& job);

/// Whether the optimizer takes a function of this name for the allocator, whose own memory nobody else sees.
/// That stops being true once it is inlined.
bool is_allocator(const llvm::Function& function);

} // namespace halo::worker
