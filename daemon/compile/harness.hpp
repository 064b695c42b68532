#pragma once

#include "compile/section.hpp"

namespace halo::compile {

/// Reads the bitcode of shim/arena/harness.cpp. Called before the sandbox closes the file system.
void load_harness();

/// Adds the harness functions that the section declares.
void link_harness(Section& section);

/// Replaces the body of the root with one that asks the harness for a version, calls it, and reports back. It
/// has the root's own signature, so arguments on the stack and exceptions pass through it.
void wrap_root(Section& section);

} // namespace halo::compile
