#pragma once

#include "engine/engine.hpp"
#include "fleet/client.hpp"
#include "halod/options.hpp"
#include "policy/config.hpp"

namespace halo {

/// Reads the configuration, and keeps the engine and the fleet in step with its files.
class Configurator {
public:
    /// Files that are wrong are logged, and what they may be meant for is left alone.
    Configurator(const DaemonOptions& options, fleet::Client& fleet);

    [[nodiscard]] const Config& config() const { return config_; }
    [[nodiscard]] PolicyLookup lookup() const;
    [[nodiscard]] ConfigFiles files() const;

    /// Throws if a file is wrong. Unless that file was wrong already, the last good configuration stays, but
    /// no broader policy takes up another process that the file may be meant for.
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
    std::vector<Policy> policies_;    ///< those of `config_`, with the files that have turned wrong since
    std::vector<std::string> errors_; ///< of the last attempt
    Time next_look_{};
};

} // namespace halo
