#pragma once

#include "base/clock.hpp"
#include "bpf/events.h"

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace halo {

/// A thread's user-mode registers, also when it was caught in the kernel. All but `ip` are zero unless the
/// process is watched.
using Registers = halo_registers;

struct Sample {
    pid_t pid = 0;
    pid_t thread = 0;   ///< zero unless the process is watched
    pid_t forebear = 0; ///< its parent, if it is a mere fork of that and has the same user
    Seconds weight{};   ///< the CPU time that it stands for
    Registers registers{};
    /// The memory from `sp` upwards; empty unless the process is watched. Valid only inside the handler.
    std::span<const std::byte> stack;
};

} // namespace halo
