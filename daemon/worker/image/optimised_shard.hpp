#pragma once

#include "worker/load/program_file.hpp"

namespace halo::worker {

/// Compiles the members of a shard by their profile. Its imports are there only to be inlined.
JobResult build_optimised_shard(ProgramFile& program, const Job& job);

} // namespace halo::worker
