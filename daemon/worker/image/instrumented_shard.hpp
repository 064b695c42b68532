#pragma once

#include "worker/load/program_file.hpp"

namespace halo::worker {

/// Compiles copies that count, of the shard's members and of the callees that have no gate. They call all
/// other functions through their gates, so closing those ends the counting.
JobResult build_instrumented_shard(ProgramFile& program, const Job& job);

} // namespace halo::worker
