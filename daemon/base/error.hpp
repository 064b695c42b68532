#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace halo {

/// A failure whose message is one line for a user: the cause and, where there is one, the remedy.
/// Libraries throw it; the program logs it once.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Returns the result of a system call, or throws "cannot <action>: <errno's text>" if it is negative.
template <typename Result>
Result check(Result result, std::string_view action) {
    if (result < 0)
        throw Error("cannot {}: {}", action, std::strerror(errno));
    return result;
}

} // namespace halo
