#pragma once

#include <filesystem>
#include <string_view>

namespace halo {

/// The path of one of Halo's internal parts, such as "halod", in the installation of the running program.
std::filesystem::path installed_part(std::string_view name);

} // namespace halo
