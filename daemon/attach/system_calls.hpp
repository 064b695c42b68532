#pragma once

#include "attach/seccomp_filter.hpp"
#include "shim/abi/runtime.hpp"

#include <vector>

namespace halo {

/// The calls that shim/runtime makes to attach. Halo makes no others in a process.
std::vector<SystemCall> attach_calls(abi::Permit permit, int table_protection);

} // namespace halo
