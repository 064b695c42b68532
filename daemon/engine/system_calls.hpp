#pragma once

#include "profile/seccomp_filter.hpp"

#include <span>

namespace halo {

/// The calls that shim/runtime/attach.cpp makes.
std::span<const SystemCall> attach_calls();
/// The calls that shim/arena/harness.cpp makes.
std::span<const SystemCall> trial_calls();

} // namespace halo
