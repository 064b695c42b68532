#pragma once

#include <filesystem>
#include <string>

namespace halo::fleet {

/// So many random bytes, in hexadecimal.
std::string random_digits(std::size_t bytes);
/// The same, but kept in a file. They are drawn anew if that is missing or damaged.
std::string lasting_random(const std::filesystem::path& file, std::size_t bytes);

/// The name of this host in a fleet, which says nothing about it.
std::string host_id(const std::filesystem::path& state_directory);

} // namespace halo::fleet
