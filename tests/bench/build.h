#pragma once

#include "catalog.h"
#include "options.h"

namespace halo::bench {

struct Build {
    fs::path executable;
    double cpu_seconds = 0; ///< Of compiling and linking; for PGO, of both builds.
};

/// Builds under the work directory, unless what is there came from the same sources, flags and compiler.
Build build(const Program& program, Toolchain toolchain, const Options& options);

} // namespace halo::bench
