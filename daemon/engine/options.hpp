#pragma once

#include "model/settings.hpp"

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace halo {

/// The policy that covers a process.
struct Grant {
    std::string source; ///< the file that matched
    TuneSettings settings;
};

/// Looks up a process by one of its live threads; nothing if no policy matches it.
using PolicyLookup = std::function<std::optional<Grant>(pid_t)>;

struct EngineOptions {
    std::filesystem::path state_directory;
    std::filesystem::path bus_socket; ///< where a woken process finds the bus
    /// If set, the engine sees only the descendants of this process, also those that were orphaned.
    std::optional<pid_t> ancestor;
    BudgetSettings budget;
    PolicyLookup policy;
};

} // namespace halo
