#pragma once

#include "compile/section.hpp"

namespace halo::compile {

/// Sets LLVM's global options, which is why a process serves one job.
void set_llvm_options(const Configuration& configuration);

enum class Effort : std::uint8_t { Quick, Full };

/// Returns an ELF object. A quick effort leaves the IR as it is.
std::string generate_code(Section& section, const Configuration& configuration, Effort effort);

} // namespace halo::compile
