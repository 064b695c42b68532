#pragma once

#include <filesystem>
#include <string>

namespace halo::fleet {

/// The random name of this host in a fleet, from `file`, which is written if it holds none.
std::string host_id(const std::filesystem::path& file);

} // namespace halo::fleet
