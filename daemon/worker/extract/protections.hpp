#pragma once

#include <llvm/IR/Module.h>

/// The flags and attributes with which a function was built. New code keeps those that it knows, and a
/// function with any other is not copied.
namespace halo::worker {

/// Why new code for `root` could not keep how `function` was built; empty if it can.
std::string build_obstacle(const llvm::Function& function, const llvm::Function& root);

struct Copy {
    llvm::Function* source;
    llvm::Function* function; ///< in new code's module
};

/// Gives a module the flags of its copies' files, and keeps apart each copy whose own frame or
/// return protects something.
void keep_protections(llvm::Module& module, llvm::ArrayRef<Copy> copies);

/// Hardens the functions that Halo has added to a module as the source of its root is.
void protect_additions(llvm::Module& module, const llvm::Function& root);

} // namespace halo::worker
