#pragma once

#include "attach/seccomp_filter.hpp"
#include "shim/abi/runtime.hpp"

#include <vector>

namespace halo {

/// The calls that shim/runtime makes to attach.
std::vector<SystemCall> attach_calls(abi::Permit permit, int table_protection);
/// Those that shim/arena/team.hpp makes, also through glibc and libgomp. Halo makes no others in a process.
std::span<const SystemCall> team_calls();

} // namespace halo
