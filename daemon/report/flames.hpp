#pragma once

#include "report/recent_samples.hpp"

#include <functional>

namespace halo {

/// Where the samples of all programs, or `only` of one user's, have fallen. Names are read from processes and
/// files, the hottest first, for as long as it `has_time`.
std::vector<ProgramTime> time_by_program(const RecentSamples& samples, std::optional<uid_t> only,
                                         ElfCache& files, const std::function<bool()>& has_time);

} // namespace halo
