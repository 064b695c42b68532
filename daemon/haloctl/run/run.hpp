#pragma once

#include "haloctl/text/arguments.hpp"

namespace halo {

/// Runs a command under a private bus and daemon, and returns its exit status.
int run(const Arguments& arguments);

} // namespace halo
