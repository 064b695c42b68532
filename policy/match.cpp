#include "policy/match.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <pwd.h>

#include <algorithm>
#include <array>

namespace halo {
namespace {

namespace fs = std::filesystem;
using Globs = std::vector<std::string>;

/// Whether a condition holds.
struct Fit {
    bool may_hold = false;
    std::string doubt; ///< why there is no telling
};

bool fits(const std::string& glob, const std::string& fact) {
    // Backslashes are literal, since unit names hold them.
    return !fact.empty() && fnmatch(glob.c_str(), fact.c_str(), FNM_NOESCAPE) == 0;
}

bool fits(const Globs& globs, const std::string& fact) {
    return globs.empty() || std::ranges::any_of(globs, [&](const auto& glob) { return fits(glob, fact); });
}

/// systemd knows an alias as a link beside its units, as from mysql.service to mariadb.service.
bool fits_unit(const Globs& globs, const std::string& unit, const fs::path& root) {
    const auto is_alias = [&](const std::string& name) {
        return std::ranges::any_of(
            std::array{"etc", "run", "usr/local/lib", "usr/lib", "lib"}, [&](const char* top) {
                std::error_code no_link;
                return fs::read_symlink(root / top / "systemd/system" / name, no_link).filename() == unit;
            });
    };
    return fits(globs, unit) || (!unit.empty() && std::ranges::any_of(globs, is_alias));
}

/// A cgroup holds those below it.
bool fits_cgroup(const Globs& globs, fs::path cgroup) {
    while (!fits(globs, cgroup) && cgroup.has_relative_path())
        cgroup = cgroup.parent_path();
    return fits(globs, cgroup);
}

/// An image goes by several names: with or without its tag or digest, and the usual start of its path.
bool fits_image(const Globs& globs, const std::string& image) {
    const std::string undigested = image.substr(0, image.find('@'));
    const std::string untagged = undigested.substr(0, undigested.find(':', undigested.rfind('/') + 1));
    for (const std::string& name : {image, undigested, untagged}) {
        if (fits(globs, name))
            return true;
        for (const std::string start : {"docker.io/library/", "docker.io/", "localhost/"})
            if (name.starts_with(start) && fits(globs, name.substr(start.size())))
                return true;
        // Docker keeps the name as it was typed.
        const std::string first = name.substr(0, name.find('/'));
        if (!name.empty() &&
            (first == name || (first.find_first_of(".:") == first.npos && first != "localhost")) &&
            fits(globs, (first == name ? "docker.io/library/" : "docker.io/") + name))
            return true;
    }
    return false;
}

Fit fit_place(const Match& match, const KernelFacts& facts, const fs::path& root) {
    const Container container = facts.container.value_or(Container());
    if (!fits_unit(match.unit, facts.unit, root) || !fits_cgroup(match.cgroup, facts.cgroup))
        return {};
    if (container.is_undescribed && (!match.container.empty() || !match.image.empty()))
        return {true, "may be meant for it, but its runtime's record of its container cannot be read; the "
                      "journal says why"};
    return {fits(match.container, container.name) && fits_image(match.image, container.image)};
}

/// Whoever owns a link can point it at any program, so it counts only for that user's processes.
Fit fit_exe(const Policy& policy, const KernelFacts& facts, const fs::path& root) {
    if (fits(policy.match.exe, facts.exe))
        return {true};
    Fit fit;
    const auto consider = [&](const ResolvedGlob& resolved) {
        if ((fit.may_hold && fit.doubt.empty()) || !fits(resolved.glob, facts.exe))
            return false;
        fit = {true, resolved.owners.size() == resolved.owners.count(facts.uid)
                         ? ""
                         : "names it through a link that belongs to another user; give root the link, or "
                           "write the path that it leads to"};
        return true;
    };
    std::ranges::for_each(policy.followed, consider);
    // The daemon's sandbox hides some directories from it, and a chroot hides others from the process.
    for (const std::string& glob : policy.match.exe)
        for (const fs::path& view : std::set{root, facts.root})
            if (const ResolvedGlob resolved = resolve_links(glob, view);
                consider(resolved) && resolved.owners.empty())
                policy.followed.insert(resolved);
    return fit;
}

/// A name is looked up only if it is needed, since that may ask a server.
Fit fit_user(const Globs& globs, uid_t uid) {
    if (fits(globs, std::to_string(uid)))
        return {true};
    const auto is_of_numbers = [](const std::string& glob) {
        return glob.find_first_of("0123456789") != glob.npos &&
               glob.find_first_not_of("0123456789*?[]!-") == glob.npos;
    };
    if (std::ranges::all_of(globs, is_of_numbers))
        return {};
    if (const passwd* const account = getpwuid(uid))
        return {fits(globs, account->pw_name)};

    // A name service that is down may also say that there is no such user. Only a name that is known to be
    // somebody else's is ruled out.
    Fit fit;
    for (const std::string& glob : globs) {
        if (is_of_numbers(glob))
            continue;
        const passwd* const account = getpwnam(glob.c_str());
        if (account && account->pw_uid == uid)
            return {true};
        if (!account)
            fit = {true,
                   fmt::format("may be meant for it, but the look-up of user {} gives no name; mend the "
                               "name service, or write the users there as numbers",
                               uid)};
    }
    return fit;
}

Fit fit_of(const Policy& policy, const KernelFacts& facts, const fs::path& root) {
    const Fit place = fit_place(policy.match, facts, root);
    const Fit exe = place.may_hold ? fit_exe(policy, facts, root) : Fit();
    const Fit user = exe.may_hold ? fit_user(policy.match.user, facts.uid) : Fit();
    return !user.may_hold || !user.doubt.empty() ? user : place.doubt.empty() ? exe : place;
}

} // namespace

Decision decide(const std::vector<Policy>& policies, const KernelFacts& facts, const fs::path& root) {
    constexpr const char* is_wrong = "the policy {} is wrong, and may be meant for it; see haloctl check";
    Decision decision;
    for (const Policy& policy : policies) {
        const Fit fit = fit_of(policy, facts, root);
        if (!fit.may_hold)
            continue;
        if (policy.standing == Policy::Standing::Wrong)
            return {&policy, fmt::format(is_wrong, policy.source)};
        if (policy.standing == Policy::Standing::NewlyWrong) {
            if (!decision.policy)
                decision = {&policy, fmt::format(is_wrong, policy.source)};
        } else if (!fit.doubt.empty()) {
            return {&policy, fmt::format("the policy {} {}", policy.source, fit.doubt)};
        } else {
            return {&policy, decision.doubt, !decision.doubt.empty()};
        }
    }
    return decision;
}

} // namespace halo
