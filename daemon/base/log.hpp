#pragma once

#include <fmt/core.h>

#include <string_view>

/// One line on standard error for each call, with names from programs made printable.
namespace halo::log {

/// The values are syslog's priorities.
enum class Level { Error = 3, Warning = 4, Info = 6, Debug = 7 };

void set_level(Level most_verbose);
void write(Level level, std::string_view message);

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::Error, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::Debug, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace halo::log
