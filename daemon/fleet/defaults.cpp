#include "fleet/defaults.hpp"

#include "fleet/messages.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <sstream>

namespace halo::fleet {
namespace {

/// libpq looks only in the home directory, and the relay has none.
constexpr const char* system_authorities = "/etc/ssl/certs/ca-certificates.crt";

bool is_local(const std::string& host) {
    in_addr four{};
    in6_addr six{};
    return host.empty() || host.starts_with('/') || host.starts_with('@') || host == "localhost" ||
           (inet_pton(AF_INET, host.c_str(), &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

bool are_local(const std::string& hosts) {
    std::istringstream list(hosts);
    for (std::string host; std::getline(list, host, ',');)
        if (!is_local(host))
            return false;
    return true;
}

} // namespace

Parameters defaults_for(const Parameters& given) {
    const auto chosen = [&](const char* keyword, const char* variable) -> std::string {
        const char* const value = std::getenv(variable);
        return given.contains(keyword) ? given.at(keyword) : value ? value : "";
    };
    // libpq's default user is ours, who has no name.
    Parameters defaults{
        {"connect_timeout", "2"}, {"fallback_application_name", relay_name}, {"user", "halo"}};
    if (chosen("target_session_attrs", "PGTARGETSESSIONATTRS").empty())
        defaults["target_session_attrs"] = "read-write";

    // A service's file may name any host.
    const bool stays_local = are_local(chosen("host", "PGHOST")) &&
                             are_local(chosen("hostaddr", "PGHOSTADDR")) &&
                             chosen("service", "PGSERVICE").empty();
    std::string mode = chosen("sslmode", "PGSSLMODE");
    if (mode.empty() && !stays_local)
        mode = defaults["sslmode"] = "verify-full";
    if (mode == "verify-full" && chosen("sslrootcert", "PGSSLROOTCERT").empty())
        defaults["sslrootcert"] = system_authorities;
    return defaults;
}

} // namespace halo::fleet
