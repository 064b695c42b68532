#pragma once

#include "model/status.hpp"

#include <string_view>

namespace halo::bus {

/// Pure ASCII, so safe for the bus and for a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string status_to_json(const Status& status);

Status status_from_json(std::string_view text);

} // namespace halo::bus
