#pragma once

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Function.h>

namespace halo::plugin {

/// Whether it is main, or what this file has pthread_create, thrd_create or std::thread start.
bool starts_a_thread(const llvm::Function& function);

/// Whether one stack can hold many frames of a function.
enum class Recursion : std::uint8_t {
    None,
    Possible, ///< through another file or a pointer
    Seen,
};

Recursion recursion_of(const llvm::Function& function, const llvm::TargetLibraryInfo& library);

} // namespace halo::plugin
