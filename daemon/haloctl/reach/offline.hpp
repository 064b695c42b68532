#pragma once

#include "haloctl/text/arguments.hpp"

/// The verbs that work on a state directory while no daemon runs. Each returns false if it finds nothing
/// there to work on, and throws if a daemon is using the directory after all.
namespace halo {

bool forget_without_daemon(const Arguments& arguments, const std::string& exe);
bool resume_without_daemon(const Arguments& arguments);
/// Nothing if there is no store.
std::optional<std::string> profile_without_daemon(const Arguments& arguments, const std::string& exe);

} // namespace halo
