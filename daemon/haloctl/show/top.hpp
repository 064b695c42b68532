#pragma once

#include "haloctl/text/arguments.hpp"

namespace halo {

/// Shows the status again and again, until a key or the count of iterations ends that.
void top(const Arguments& arguments);

} // namespace halo
