#include "policy/match.hpp"

#include <fnmatch.h>
#include <pwd.h>

#include <algorithm>

namespace halo {
namespace {

bool fits(const std::vector<std::string>& globs, const std::string& fact) {
    // Backslashes are literal, since unit names hold them.
    const auto fit = [&](const auto& glob) { return fnmatch(glob.c_str(), fact.c_str(), FNM_NOESCAPE) == 0; };
    return globs.empty() || (!fact.empty() && std::ranges::any_of(globs, fit));
}

/// A name is looked up only if it is needed, since that may ask a server.
bool fits_user(const std::vector<std::string>& globs, uid_t uid) {
    if (fits(globs, std::to_string(uid)))
        return true;
    const passwd* const account = getpwuid(uid);
    return account && fits(globs, account->pw_name);
}

} // namespace

const Policy* find_policy(const std::vector<Policy>& policies, const KernelFacts& facts) {
    const auto found = std::ranges::find_if(policies, [&](const Policy& policy) {
        const auto& [exe, unit, user] = policy.match;
        return fits(exe, facts.exe) && fits(unit, facts.unit) && fits_user(user, facts.uid);
    });
    return found == policies.end() ? nullptr : &*found;
}

} // namespace halo
