#pragma once

#include "base/clock.hpp"
#include "base/error.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace halo::bus {

/// There is no bus at the socket, or no halod on it. The caller knows how one is started.
class NoDaemon : public Error {
public:
    using Error::Error;
};

/// Makes one call to the halod on the bus at `socket`, and returns the string in the reply if there is one.
/// If polkit may ask for a password, the time for that is added to `timeout`.
std::string call(const std::filesystem::path& socket, const std::string& method,
                 const std::optional<std::string>& argument = {}, Seconds timeout = 25s,
                 bool may_ask_password = false);

} // namespace halo::bus
