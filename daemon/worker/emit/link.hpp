#pragma once

#include "worker/extract/lines.hpp"

namespace halo::worker {

/// Lays an object out as one read-only image. What depends on a process is left as fixups, so one compile
/// serves every process of the program, now and after a restart. The harness has no `lines`.
Image link(llvm::StringRef object, const SectionModule& section, const Lines* lines);

} // namespace halo::worker
