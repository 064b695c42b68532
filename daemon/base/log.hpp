#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

/// One entry for each call, by default a line on standard error, with names from programs made printable.
namespace halo::log {

/// The values are syslog's priorities.
enum class Level { Error = 3, Warning = 4, Info = 6, Debug = 7 };

/// By the journal's names. A line of text leaves them out, so the message must stand alone.
using Fields = std::vector<std::pair<const char*, std::string>>;
using Sink = void (*)(Level level, const std::string& message, const Fields& fields);

void set_level(Level most_verbose);
void set_sink(Sink sink);
void write(Level level, std::string_view message, Fields fields = {});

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
