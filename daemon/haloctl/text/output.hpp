#pragma once

#include <filesystem>
#include <string_view>

namespace halo {

/// Whether a descriptor is a terminal that understands escape sequences.
bool is_smart_terminal(int fd);
bool wants_colour();

void print(std::string_view text);

/// A reader sees the old content or the new, never a part.
void replace_file(const std::filesystem::path& path, std::string_view text);

} // namespace halo
