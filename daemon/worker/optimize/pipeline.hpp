#pragma once

#include "worker/optimize/notes.hpp"

namespace halo::worker {

/// Sets LLVM's global options, which is why a process serves one job.
void set_llvm_options(const Configuration& configuration);

/// Only the last heeds the knob "threads".
enum class Effort : std::uint8_t { Quick, Full, Threaded };

/// Returns an ELF object. A quick effort leaves the IR as it is. `notes` may be null.
std::string generate_code(SectionModule& section, const Configuration& configuration, Effort effort,
                          Notes* notes);

} // namespace halo::worker
