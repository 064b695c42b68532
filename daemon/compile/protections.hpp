#pragma once

#include "compile/section.hpp"

/// The flags and attributes with which a function was built. New code keeps those that it knows, and a
/// function with any other is not copied.
namespace halo::compile {

/// Why new code for `root` could not keep how `function` was built; empty if it can.
std::string build_obstacle(const llvm::Function& function, const llvm::Function& root);

/// Gives the section's module the flags of its members' files, and keeps apart each member whose own frame or
/// return protects something.
void keep_protections(Section& section);

/// Hardens the functions that Halo has added to a section as its root is.
void protect_additions(Section& section);

} // namespace halo::compile
