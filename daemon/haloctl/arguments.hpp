#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace halo {

struct Arguments {
    std::string verb = "status";
    std::optional<std::filesystem::path> state; ///< of a private daemon
    std::vector<std::string> operands;          ///< the verb's target, files or command
    std::vector<std::string> overrides;
    std::string stress; ///< the seed; empty without --stress
    bool json = false;
    bool verbose = false;
    bool may_ask_password = true;
};

/// Nothing if the arguments asked for help or the version, which has then been printed.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& words);

} // namespace halo
