#pragma once

#include "model/configuration.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace halo {

enum class Mode { Tune, Observe, Off, Approved };

/// In order of growing freedom.
enum class FloatMode { Exact, Contract, Relaxed };

/// What is recompiled as one.
enum class Scope { Auto, Sections, Image };
enum class Strategy { Adaptive, JitOnce, Random, Genetic, Elimination, Similar, Voting, Counters };

/// The [tune] table of a policy.
struct TuneSettings {
    Mode mode = Mode::Tune;
    double priority = 1.0;
    double max_slowdown = 0.02; ///< share of a program's time that experiments may cost, over any 10 s
    FloatMode float_mode = FloatMode::Exact;
    Scope scope = Scope::Auto;
    bool specialize = true;
    bool experimental = false;        ///< also try the passes that LLVM marks as experimental
    std::vector<std::string> exclude; ///< globs of function names
    Strategy strategy = Strategy::Adaptive;
    std::vector<Configuration> first; ///< tried before any that the strategy picks
    double payback_seconds =
        300;                    ///< within which a winner should earn back what it has cost; 0 for no account
    unsigned threads = 1;       ///< that a loop may run on
    double process_share = 1;   ///< of the processes that match; the others are held out
    double host_share = 1;      ///< likewise
    double max_delayed = 0.003; ///< share of a server's time in which experiments may run much slower code

    bool operator==(const TuneSettings&) const = default;
};

/// The [budget] table of halod.toml.
struct BudgetSettings {
    double cpu = 0.10; ///< in cores
    std::uint64_t memory = std::uint64_t{1} << 30;
};

/// Carries `fleet.url` to halod, since any user can read its arguments.
inline constexpr char fleet_url_variable[] = "HALO_FLEET_URL";

/// The [fleet] table of halod.toml.
struct FleetSettings {
    std::string url;      ///< empty if there is no fleet; it may hold a password, so it is never shown
    std::string server;   ///< the same without password and parameters
    bool profiles = true; ///< counts by line are pooled for the next build
    bool compile = false; ///< this host takes the jobs of others
    std::vector<std::string> compilers; ///< the public keys of the hosts that may compile for this one
};

} // namespace halo
