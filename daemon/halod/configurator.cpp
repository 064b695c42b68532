#include "halod/configurator.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "policy/match.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <algorithm>

namespace halo {
namespace {

// Unlike inotify, looking also works for directories that do not exist yet, and through symbolic links.
constexpr Seconds look_interval = 1s;

std::vector<std::string> errors_of(const Config& config) {
    std::vector<std::string> messages(config.errors.size());
    std::ranges::transform(config.errors, messages.begin(), &ConfigError::message);
    return messages;
}

} // namespace

Configurator::Configurator(const DaemonOptions& options, fleet::Client& fleet)
    : options_(options), fleet_(fleet), read_(fingerprint()), seen_(read_), config_(read()),
      policies_(config_.policies), errors_(errors_of(config_)) {
    fleet_.configure(config_.fleet);
    for (const std::string& error : errors_)
        log::error("ignoring {}", error);
}

Config Configurator::read() const {
    return options_.ancestor ? private_config(options_.overrides)
                             : load_config(options_.config_directories, options_.overrides);
}

std::string Configurator::fingerprint() const try {
    std::string text;
    for (const auto& file : config_files(options_.ancestor ? decltype(options_.config_directories)()
                                                           : options_.config_directories)) {
        struct stat status{};
        stat(file.c_str(), &status);
        text += fmt::format("{} {} {} {}.{}\n", file.string(), status.st_ino, status.st_size,
                            status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
    return text;
} catch (const std::runtime_error& error) {
    return error.what();
}

PolicyLookup Configurator::lookup() const {
    return lookup_in(policies_);
}

ConfigFiles Configurator::files() const {
    return {config_.files_in_force(), errors_};
}

void Configurator::reload(Engine& engine) {
    sd_notify(0, "RELOADING=1");
    seen_ = read_ = fingerprint();
    std::optional<Config> config;
    try {
        config = read();
        errors_ = errors_of(*config);
    } catch (const std::runtime_error& error) {
        errors_ = {error.what()};
    }
    const bool applies =
        config && std::ranges::all_of(config->errors, [&](const ConfigError& error) {
            return std::ranges::find(config_.errors, error.file, &ConfigError::file) != config_.errors.end();
        });
    if (applies) {
        config_ = std::move(*config);
        policies_ = config_.policies;
        fleet_.configure(config_.fleet);
        log::info("reloaded; policies in force: {}", config_.files_in_force().size());
    } else if (config) {
        policies_ = with_wrong_files(config_.policies, *config);
    } else {
        // No file could be listed, so any process may be concerned.
        policies_ = config_.policies;
        policies_.insert(policies_.begin(),
                         {.source = "directory", .standing = Policy::Standing::NewlyWrong});
    }
    engine.reconfigure(config_.budget, lookup());
    engine.describe(files());
    sd_notify(0, "READY=1");
    if (!errors_.empty())
        throw Error("{}: {}",
                    applies ? "reloaded, but still ignoring" : "the last good configuration stays in force",
                    fmt::join(errors_, "; "));
}

Time Configurator::watch(Engine& engine, Time now) {
    if (now < next_look_)
        return next_look_;
    const std::string latest = fingerprint();
    try {
        if (std::exchange(seen_, latest) == latest && latest != read_)
            reload(engine);
    } catch (const Error& error) {
        log::error("{}", error.what());
    }
    return next_look_ = now + look_interval;
}

} // namespace halo
