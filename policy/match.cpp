#include "policy/match.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <fnmatch.h>
#include <pwd.h>

#include <algorithm>
#include <sstream>

namespace halo {
namespace {

namespace fs = std::filesystem;

/// The kernel marks the link of a file that was removed or replaced, but a live file can have such a name.
std::string exe_of(const fs::path& link) {
    constexpr std::string_view mark = " (deleted)";
    std::string exe = fs::read_symlink(link);
    if (std::error_code missing; exe.ends_with(mark) && !fs::equivalent(link, exe, missing))
        exe.resize(exe.size() - mark.size());
    return exe;
}

/// The kernel escapes line breaks in the process's name, so the name cannot forge this line.
uid_t effective_uid(const std::string& status) {
    constexpr std::string_view label = "\nUid:";
    const std::size_t line = status.find(label);
    uid_t real = 0;
    uid_t effective = 0;
    if (line == status.npos || !(std::istringstream(status.substr(line + label.size())) >> real >> effective))
        throw Error("no user in a process's status");
    return effective;
}

bool fits(const std::vector<std::string>& globs, const std::string& fact) {
    // Backslashes are literal, since unit names hold them.
    const auto fit = [&](const auto& glob) { return fnmatch(glob.c_str(), fact.c_str(), FNM_NOESCAPE) == 0; };
    return globs.empty() || (!fact.empty() && std::ranges::any_of(globs, fit));
}

} // namespace

std::string unit_of(const std::string& cgroups) {
    // Lines read ID:CONTROLLERS:PATH. systemd uses its named hierarchy if there is one, else the unified one.
    fs::path cgroup;
    std::istringstream lines(cgroups);
    for (std::string line; std::getline(lines, line);) {
        const std::string_view rest = std::string_view(line).substr(line.find(':') + 1);
        if (rest.starts_with("name=systemd:") || (rest.starts_with(':') && cgroup.empty()))
            cgroup = rest.substr(rest.find(':') + 1);
    }
    // Only the first name below the slices is systemd's. Deeper ones, as under user@.service, may be
    // anyone's.
    for (const fs::path& part : cgroup.relative_path()) {
        if (part.extension() == ".slice")
            continue;
        const std::string name = part;
        // systemd puts an underscore before a name that could clash with the kernel's files.
        return part.has_extension() ? name.substr(name.starts_with('_') ? 1 : 0) : "";
    }
    return "";
}

std::optional<ProcessFacts> process_facts(pid_t pid, const fs::path& proc) {
    const fs::path directory = proc / std::to_string(pid);
    try {
        const uid_t uid = effective_uid(read_file(directory / "status"));
        const passwd* const account = getpwuid(uid);
        return ProcessFacts{.exe = exe_of(directory / "exe"),
                            .unit = unit_of(read_file(directory / "cgroup")),
                            .uid = uid,
                            .user = account ? account->pw_name : ""};
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

const Policy* find_policy(const std::vector<Policy>& policies, const ProcessFacts& facts) {
    const auto found = std::ranges::find_if(policies, [&](const Policy& policy) {
        const auto& [exe, unit, user] = policy.match;
        return fits(exe, facts.exe) && fits(unit, facts.unit) &&
               (fits(user, facts.user) || fits(user, std::to_string(facts.uid)));
    });
    return found == policies.end() ? nullptr : &*found;
}

} // namespace halo
