#pragma once

#include "model/job.hpp"

#include <span>
#include <string_view>

namespace halo::worker {

/// Does one job on the content of a module's file, and of its libraries' after that.
JobResult build(const Job& job, std::span<const std::string_view> files);

} // namespace halo::worker
