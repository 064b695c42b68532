#pragma once

#include "tests/bench/catalog.h"

namespace halo::bench {

/// Training programs of random loop nests, the same on every call. Their sources are written into `folder`.
std::vector<Program> generated_programs(const std::filesystem::path& folder);

} // namespace halo::bench
