#pragma once

#include "policy/schema.hpp"

#include <filesystem>

namespace halo {

/// Each may hold halod.toml and policy.d. A file hides those of the same name in later directories.
inline const std::vector<std::filesystem::path> system_config_directories{"/etc/halo", "/usr/lib/halo"};

inline constexpr std::size_t config_file_limit = std::size_t{64} << 10;

/// A file that was refused.
struct ConfigError {
    std::filesystem::path file;
    std::string message; ///< names the file too
};

struct Config {
    BudgetSettings budget;
    FleetSettings fleet;
    std::vector<Policy> policies; ///< by file name, also for wrong files; see decide()
    std::vector<ConfigError> errors;

    /// Of the policies that are right.
    [[nodiscard]] std::vector<std::string> files_in_force() const;
};

/// The files in force: halod.toml if there is one, then the policies by name.
std::vector<std::filesystem::path> config_files(const std::vector<std::filesystem::path>& directories);

/// Only the name tells the daemon's file from a policy.
Source source_of(const std::filesystem::path& file);

/// Throws if the file is wrong.
Settings read_settings(const std::filesystem::path& file, Source source);

/// The system daemon's configuration, with each "TABLE.KEY=VALUE" of `overrides` applied to every file.
/// Only a wrong override or an unreadable directory throws.
Config load_config(const std::vector<std::filesystem::path>& directories,
                   const std::vector<std::string>& overrides);

/// The `policies` that stay in force because `refused` has a new error, with its wrong files in their places.
std::vector<Policy> with_wrong_files(std::vector<Policy> policies, const Config& refused);

/// The configuration of `haloctl run`: no files, a larger budget, and one policy for every process.
Config private_config(const std::vector<std::string>& overrides);

} // namespace halo
