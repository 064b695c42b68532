#pragma once

#include "engine/engine.hpp"
#include "fleet/client.hpp"
#include "halod/options.hpp"
#include "policy/config.hpp"

namespace halo {

/// Reads the configuration, and keeps the engine and the fleet in step with its files.
class Configurator {
public:
    /// Files that are wrong are logged and left out.
    Configurator(const DaemonOptions& options, fleet::Client& fleet);

    [[nodiscard]] const Config& config() const { return config_; }
    [[nodiscard]] PolicyLookup lookup() const;
    [[nodiscard]] ConfigFiles files() const;

    /// Throws if a file is wrong. Unless that file was already being left out, nothing changes: without it, a
    /// broader policy might grant what it withheld.
    void reload(Engine& engine);
    /// Reloads once the files have changed and come to rest. Returns when to look again.
    Time watch(Engine& engine, Time now);

private:
    [[nodiscard]] Config read() const;
    [[nodiscard]] std::string fingerprint() const;

    const DaemonOptions& options_;
    fleet::Client& fleet_;
    std::string read_; ///< the fingerprint at the last attempt to read
    std::string seen_;
    Config config_;
    std::vector<std::string> errors_; ///< of that attempt
    Time next_look_{};
};

} // namespace halo
