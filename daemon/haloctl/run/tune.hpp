#pragma once

#include "haloctl/text/arguments.hpp"

namespace halo {

/// Reruns a command until its sections have converged, and returns haloctl's exit status.
int tune(const Arguments& arguments);

} // namespace halo
