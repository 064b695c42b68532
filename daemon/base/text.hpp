#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halo {

/// `text` with control characters and invalid UTF-8 written as escapes, safe for a terminal or a log.
std::string printable(std::string_view text);

/// `text` as one word of a command that a person may paste.
std::string shell_word(const std::string& text);

/// The C++ name of a symbol, or the symbol itself if it is not mangled.
std::string demangle(const std::string& symbol);

/// The same without its parameters, which for C++ can fill several lines.
std::string short_name(const std::string& symbol);

/// The same for a process that must outlive a hostile symbol: one of 400 bytes can stand for terabytes. It
/// forks, and yields at most 1 KiB, of the symbol itself if the name takes too long.
std::string guarded_short_name(const std::string& symbol);
/// The same for many, with one fork unless a symbol is hostile.
std::vector<std::string> guarded_short_names(std::vector<std::string> symbols);

} // namespace halo
