#pragma once

#include "admit/grant.hpp"
#include "build/ranking.hpp"
#include "fleet/courier.hpp"
#include "model/fleet.hpp"

#include <filesystem>

namespace halo {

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
    Fleet* fleet = nullptr;            ///< if there is one, it outlives the engine
    fleet::Courier* courier = nullptr; ///< there must be one, which outlives the engine
    Ranking ranking;
};

} // namespace halo
