#pragma once

#include "compile/program.hpp"

namespace halo::compile {

/// Why a second copy of a function might not mean the same as the first; empty if it would.
std::string obstacle(Program& program, const llvm::Function& function, const Job& job);

/// Whether the optimizer takes a function of this name for the allocator, whose own memory nobody else sees.
/// That stops being true once it is inlined.
bool is_allocator(const llvm::Function& function);

} // namespace halo::compile
