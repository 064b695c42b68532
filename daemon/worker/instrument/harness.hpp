#pragma once

#include "worker/extract/section_module.hpp"

namespace halo::worker {

/// The bitcode of shim/arena/harness.cpp for each processor, which must last as long as the process.
void set_harness(std::string_view content);

/// Adds the harness functions that the section declares.
void link_harness(SectionModule& section);

/// Replaces the body of the root with one that asks the harness for a version, calls it, and reports back. It
/// has the root's own signature, so arguments on the stack and exceptions pass through it.
void wrap_root(SectionModule& section);

} // namespace halo::worker
