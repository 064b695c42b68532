#pragma once

#include "sample/sample.hpp"

#include <vector>

namespace halo {

/// What each thread of a process had in its registers when it last entered the kernel. Stops none.
std::vector<Registers> last_registers(pid_t process);

} // namespace halo
