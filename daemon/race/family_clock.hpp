#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"

#include <span>
#include <vector>

namespace halo {

/// The CPU time of some processes from now on, with that of all the threads and forks that they go on to
/// make. Unlike the processes' own clocks, it is exact also while they run on another CPU.
class FamilyClock {
public:
    /// Of more threads, only the first count.
    static constexpr std::size_t most_threads = 2048;

    /// Throws if none of the processes is left.
    explicit FamilyClock(std::span<const pid_t> processes);

    [[nodiscard]] Seconds read() const;

private:
    std::vector<Descriptor> counters_;
};

} // namespace halo
