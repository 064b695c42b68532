#pragma once

#include <string>
#include <string_view>

namespace halo {

/// SHA-256, in hexadecimal.
std::string digest(std::string_view bytes);
/// Whether digest() could have written it.
bool is_digest(std::string_view text);

} // namespace halo
