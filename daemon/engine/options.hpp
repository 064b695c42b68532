#pragma once

#include "base/kernel_facts.hpp"
#include "model/fleet.hpp"
#include "model/settings.hpp"

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace halo {

/// The policy that covers a process.
struct Grant {
    std::string source; ///< the file that matched
    TuneSettings settings;
    /// Why another policy might be meant for the process, if one might. It then gets no code unless it has
    /// some.
    std::string doubt;
};

/// Nothing if no policy matches.
using PolicyLookup = std::function<std::optional<Grant>(const KernelFacts&)>;

struct EngineOptions {
    std::filesystem::path state_directory;
    /// Where a woken process can attach. One that fails is sent to the next.
    std::vector<std::filesystem::path> sockets;
    /// If set, the engine sees only the descendants of this process, also those that were orphaned.
    std::optional<pid_t> ancestor;
    /// Where a BPF file system is, or may be mounted. If empty, no crash is noted while the engine is down.
    std::filesystem::path pins;
    BudgetSettings budget;
    PolicyLookup policy;
    Fleet* fleet = nullptr;   ///< if there is one, it outlives the engine
    bool round_robin = false; ///< sections take turns at the budget, whatever they stand to gain
};

} // namespace halo
