#pragma once

#include <string_view>

namespace halo {

/// What the kernel appends to the path of a file that has been removed or replaced, and of every memfd.
inline constexpr std::string_view deleted_mark = " (deleted)";

} // namespace halo
