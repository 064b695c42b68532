#pragma once

#include "worker/extract/section_module.hpp"

namespace halo::worker {

/// New code is link-time optimization of a program that never asked for it. This makes each call between
/// members keep, inlined or not, what it guaranteed in the build:
///
/// - The callee's stores happen, and so do the caller's to the locals that it passes.
/// - A call that does nothing but take time or hide a value stays a call of the original code.
/// - If the build could not see through the call, its pointer arguments are alive up to it, and neither side
///   learns from the other's types, attributes or promises not to overflow.
///
/// Call it once indirect calls have been promoted.
void keep_borders(SectionModule& section);

} // namespace halo::worker
