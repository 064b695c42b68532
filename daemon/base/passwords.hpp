#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halo {

/// `text` with *** for the password of each URL in it, and for the value of each password=.
std::string without_passwords(std::string_view text);

/// The arguments after the program's name. Any user can read the originals in /proc, so a fleet's URL that
/// may hold a password is wiped from them. What follows "--" is another program's.
std::vector<std::string> take_arguments(int argc, char** argv);

} // namespace halo
