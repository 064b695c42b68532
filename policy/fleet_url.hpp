#pragma once

#include "model/settings.hpp"
#include "policy/parse.hpp"

namespace halo {

/// Throws, without quoting the URL, unless it is clear which of its parts could be a password.
FleetSettings fleet_at(const std::string& url);

inline bool may_hold_password(const Assignment& assignment) {
    return assignment.table == "fleet" && assignment.key == "url";
}

} // namespace halo
