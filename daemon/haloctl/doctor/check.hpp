#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace halo {

/// What `haloctl check` found in one configuration file.
struct CheckedFile {
    std::filesystem::path path;
    std::string error; ///< empty if the file is right
    std::vector<std::pair<std::string, std::string>> settings;
};

CheckedFile check_file(const std::filesystem::path& path);

/// Of a file that is right.
std::string checked_text(const CheckedFile& file);
std::string checked_json(const std::vector<CheckedFile>& files);

} // namespace halo
