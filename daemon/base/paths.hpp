#pragma once

#include <filesystem>
#include <string_view>

namespace halo {

inline constexpr char default_state_directory[] = "/var/lib/halo";

/// How the name starts of the directory in /run that each private daemon's haloctl holds open.
inline constexpr std::string_view run_directory_prefix = "halo-run.";

/// The path of one of Halo's internal parts, such as "halod", in the installation of the running program.
std::filesystem::path installed_part(std::string_view name);

} // namespace halo
