#pragma once

#include "compile/section.hpp"

namespace halo::compile {

/// Sets LLVM's global options, which is why a process serves one job.
void set_llvm_options(const Configuration& configuration);

enum class Effort : std::uint8_t {
    Quick,   ///< only generate code
    AsBuilt, ///< what clang -O2 does after the point where the IR was taken
    Full,
};

/// Returns an ELF object.
std::string generate_code(Section& section, const Configuration& configuration, Effort effort);

} // namespace halo::compile
