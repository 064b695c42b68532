#pragma once

#include "haloctl/text/arguments.hpp"
#include "model/status.hpp"

namespace halo {

/// Calls the daemon that the arguments name. If there is none, the error says how to start it.
std::string ask(const Arguments& arguments, const std::string& method,
                const std::optional<std::string>& argument = {}, bool may_ask_password = false);

Status ask_status(const Arguments& arguments);

} // namespace halo
