#pragma once

#include "compile/section.hpp"

namespace halo::compile {

/// Lays an object out as one read-only image. What depends on a process is left as fixups, so one compile
/// serves every process of the program, now and after a restart.
Image link(llvm::StringRef object, const Section& section);

} // namespace halo::compile
