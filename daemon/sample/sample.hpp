#pragma once

#include "base/clock.hpp"

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace halo {

/// A thread's user-mode registers, also when it was caught in the kernel.
struct Registers {
    std::uint64_t ip = 0;
    // These are zero unless the process is watched.
    std::uint64_t sp = 0;
    std::uint64_t fp = 0;
    std::uint64_t link = 0; ///< also on a processor that has none
};

struct Sample {
    pid_t pid = 0;
    pid_t thread = 0;   ///< zero unless the process is watched
    pid_t forebear = 0; ///< its parent, if it is a mere fork of that and has the same user
    Seconds weight{};   ///< the CPU time that it stands for
    Registers registers;
    /// The memory from `sp` upwards; empty unless the process is watched. Valid only inside the handler.
    std::span<const std::byte> stack;
};

} // namespace halo
