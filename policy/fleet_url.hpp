#pragma once

#include "model/settings.hpp"

namespace halo {

/// Throws, without quoting the URL, unless it is clear which of its parts could be a password.
FleetSettings fleet_at(const std::string& url);

} // namespace halo
