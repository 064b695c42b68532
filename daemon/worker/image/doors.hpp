#pragma once

#include "worker/load/program_file.hpp"

namespace halo::worker {

/// Assembles the plan's doors, and their directory. See model/shard.hpp.
Image build_doors(ProgramFile& program, const ImagePlan& plan);

} // namespace halo::worker
