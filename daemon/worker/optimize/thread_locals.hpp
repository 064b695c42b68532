#pragma once

#include "worker/extract/section_module.hpp"

namespace halo::worker {

/// Replaces each call of a thread-local's accessor with the few instructions that it comes to, where the
/// accessor's code is of a known kind. A library that lasts has its block in every thread from the start, so
/// even its dynamic look-up needs no call. Comes after all optimization, which must take the accessor's
/// answer to last only until the next call.
void inline_thread_locals(SectionModule& section);

} // namespace halo::worker
