#pragma once

#include "base/descriptor.hpp"

namespace halo {

/// Marks a state directory as a running daemon's, for as long as the result is open. It needs no room on the
/// disk, and keeps nobody out.
Descriptor occupy(const std::filesystem::path& state_directory);

bool is_occupied(const std::filesystem::path& state_directory);

} // namespace halo
