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
    std::string output; ///< a file, in place of standard output
    unsigned most_runs = 2000;
    double most_seconds = 600;
    double delay = 3;        ///< seconds between frames
    unsigned iterations = 0; ///< frames; 0 for no end
    bool json = false;
    bool names = false;   ///< a file of metrics may name programs and functions
    bool fleet = false;   ///< a pin or a ban is for all its hosts
    bool service = false; ///< the doctor is asked about the system's daemon
    bool verbose = false;
    bool may_ask_password = true;
};

/// Nothing if the arguments asked for help or the version, which has then been printed.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& words);

} // namespace halo
