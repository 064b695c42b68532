#pragma once

#include "model/job.hpp"

#include <string_view>

namespace halo::worker {

/// Does one job on the content of a program's file.
JobResult build(const Job& job, std::string_view file);

} // namespace halo::worker
