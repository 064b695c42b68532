#pragma once

#include "base/paths.hpp"

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace halo {

struct DaemonOptions {
    std::filesystem::path state_directory = default_state_directory;
    std::vector<std::filesystem::path> config_directories;
    std::filesystem::path bus_socket;
    std::filesystem::path attach_socket; ///< if empty, processes attach through the bus
    std::filesystem::path fleet_socket;  ///< if empty, halo-fleet is a child
    std::filesystem::path pins;          ///< if empty, nothing is pinned
    std::vector<std::string> overrides;
    std::optional<pid_t> ancestor; ///< makes the daemon private
    uid_t owner = 0;
    bool verbose = false;
};

/// Nothing if the arguments asked for help or the version, which has then been printed.
std::optional<DaemonOptions> parse_daemon_options(const std::vector<std::string>& words);

} // namespace halo
