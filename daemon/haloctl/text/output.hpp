#pragma once

#include <string_view>

namespace halo {

/// Whether a descriptor is a terminal that understands escape sequences.
bool is_smart_terminal(int fd);
bool wants_colour();

void print(std::string_view text);

} // namespace halo
