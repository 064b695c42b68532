#include "policy/fleet_url.hpp"

#include "base/error.hpp"

#include <regex.h>

#include <algorithm>
#include <array>

namespace halo {
namespace {

constexpr std::size_t url_limit = 2048;

// Stricter than libpq, which takes the rest of a password with a bare @ or / for a host or a database, and
// then names that in its messages.
#define HOST "([[:alnum:]._%-]*|\\[[[:alnum:]:.%]+])(:[0-9]{1,5})?"
constexpr const char* grammar = "^(postgres(ql)?://)(([^:@/?=]*)(:[^@/?]*)?@)?"
                                "(" HOST "(," HOST ")*(/[^:@?=]*)?)(\\?[^@]*)?$";
#undef HOST
enum Group { Scheme = 1, User = 4, Place = 6 };

} // namespace

FleetSettings fleet_at(const std::string& url) {
    if (url.empty())
        return {};
    if (url.size() > url_limit)
        throw Error("longer than the limit of {} bytes", url_limit);
    regex_t pattern;
    if (regcomp(&pattern, grammar, REG_EXTENDED) != 0)
        throw std::bad_alloc();
    std::array<regmatch_t, Place + 1> groups;
    const bool fits = std::ranges::all_of(url, [](char c) { return c > ' ' && c <= '~'; }) &&
                      regexec(&pattern, url.c_str(), groups.size(), groups.data(), 0) == 0;
    regfree(&pattern);
    if (!fits)
        throw Error("expected a URL like \"postgresql://user@host:5432/database\"; within its parts, "
                    "percent-encode @ (%40), / (%2F), ? (%3F), spaces (%20) and all that is not ASCII");

    const auto part = [&](Group group) {
        const auto [start, end] = groups[group];
        return start < 0 ? std::string() : url.substr(start, end - start);
    };
    return {url, part(Scheme) + part(User) + (part(User).empty() ? "" : "@") + part(Place)};
}

} // namespace halo
