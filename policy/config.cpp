#include "policy/config.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <map>

namespace halo {
namespace {

namespace fs = std::filesystem;

std::string read_text(const fs::path& file) {
    std::error_code failure;
    const bool regular = fs::is_regular_file(file, failure);
    if (!regular)
        throw Error("{}: {}", file.string(), failure ? failure.message() : "not a regular file");
    if (fs::file_size(file) > config_file_limit)
        throw Error("{}: larger than the limit of {} KiB", file.string(), config_file_limit >> 10);
    return read_file(file, config_file_limit);
}

Settings with_overrides(Settings settings, const std::vector<std::string>& overrides) {
    for (const std::string& text : overrides)
        settings = validate({parse_override(text)}, Source::CommandLine, settings);
    return settings;
}

/// All that a wrong policy may be meant for: what its [match] says if that much is right, or else everything.
Match reach_of_wrong(const fs::path& file) try {
    std::vector<Assignment> assignments = parse_document(read_text(file), file);
    std::erase_if(assignments, [](const Assignment& each) { return each.table != "match"; });
    return validate(assignments, Source::PolicyFile).match;
} catch (const std::runtime_error&) {
    return {};
}

} // namespace

std::vector<std::string> Config::files_in_force() const {
    std::vector<std::string> files;
    for (const Policy& policy : policies)
        if (policy.standing == Policy::Standing::Right)
            files.push_back(policy.source);
    return files;
}

std::vector<fs::path> config_files(const std::vector<fs::path>& directories) {
    std::vector<fs::path> files;
    std::map<std::string, fs::path> policies;
    for (const fs::path& directory : directories) {
        if (files.empty() && fs::exists(fs::symlink_status(directory / daemon_file)))
            files.push_back(directory / daemon_file);
        std::error_code failure;
        for (const fs::path& file : fs::directory_iterator(directory / policy_directory, failure))
            if (const std::string name = file.filename(); name.ends_with(".toml") && !name.starts_with('.'))
                policies.emplace(name, file);
        if (failure &&
            (failure != std::errc::no_such_file_or_directory || fs::is_symlink(directory / policy_directory)))
            throw Error("cannot list {}: {}", (directory / policy_directory).string(), failure.message());
    }
    for (const auto& [name, file] : policies)
        files.push_back(file);
    return files;
}

Source source_of(const fs::path& file) {
    const bool of_daemon =
        file.filename() == daemon_file && file.parent_path().filename() != policy_directory;
    return of_daemon ? Source::DaemonFile : Source::PolicyFile;
}

Settings read_settings(const fs::path& file, Source source) {
    const std::vector<Assignment> assignments = parse_document(read_text(file), file);
    Settings settings = validate(assignments, source);
    if (source == Source::PolicyFile && settings.match == Match{}) {
        const auto table = std::ranges::find(assignments, "match", &Assignment::table);
        throw Error("{}: [match] is empty or missing; give exe, unit, user, container, image or cgroup (exe "
                    "= \"*\" for every program)",
                    table == assignments.end() ? file.string() + ":1" : table->origin);
    }
    return settings;
}

Config load_config(const std::vector<fs::path>& directories, const std::vector<std::string>& overrides) {
    Config config;
    Settings daemon = with_overrides({}, overrides);
    for (const fs::path& file : config_files(directories)) {
        try {
            const Source source = source_of(file);
            const Settings settings = with_overrides(read_settings(file, source), overrides);
            if (source == Source::DaemonFile)
                daemon = settings;
            else
                config.policies.push_back({file, settings.match, settings.tune});
        } catch (const std::runtime_error& error) {
            config.errors.push_back({file, error.what()});
            if (source_of(file) == Source::PolicyFile)
                config.policies.push_back({file,
                                           with_overrides({reach_of_wrong(file)}, overrides).match,
                                           {},
                                           Policy::Standing::Wrong});
        }
    }
    config.budget = daemon.budget;
    config.fleet = daemon.fleet;
    return config;
}

std::vector<Policy> with_wrong_files(std::vector<Policy> policies, const Config& refused) {
    const auto name = [](const Policy& policy) { return fs::path(policy.source).filename().string(); };
    for (Policy wrong : refused.policies) {
        if (std::exchange(wrong.standing, Policy::Standing::NewlyWrong) != Policy::Standing::Wrong)
            continue;
        // It comes after its own last good version.
        const auto place = std::ranges::upper_bound(policies, name(wrong), {}, name);
        policies.insert(place, std::move(wrong));
    }
    return policies;
}

Config private_config(const std::vector<std::string>& overrides) {
    const Settings settings = with_overrides(
        {.tune = {.max_slowdown = 0.25, .payback_seconds = 0, .max_delayed = 1}, .budget = {.cpu = 1}},
        overrides);
    return {.budget = settings.budget,
            .fleet = settings.fleet,
            .policies = {{"haloctl run", settings.match, settings.tune}}};
}

} // namespace halo
