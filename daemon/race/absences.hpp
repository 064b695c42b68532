#pragma once

#include "base/clock.hpp"

#include <sys/types.h>

#include <cstdint>
#include <memory>

namespace halo {

/// Measures how long threads are off their CPU inside the calls that a harness times. A process could learn
/// that only by a system call, which a seccomp filter may come to forbid at any moment.
///
/// Its eBPF program runs at each context switch of the machine, so it is attached only around trials.
class Absences {
    struct State;

public:
    /// One trial in one process. It must end before the Absences that made it.
    class Watch {
    public:
        Watch(State& state, pid_t pid, std::uint64_t lanes);
        Watch(const Watch&) = delete;
        ~Watch();

        /// The time away in one block, once.
        [[nodiscard]] Seconds take(std::uint64_t block) const;

    private:
        State& state_;
        pid_t pid_;
        std::uint64_t trial_;
    };

    Absences();
    ~Absences();

    /// `lanes` is the address of the abi::Lane array. Throws if the process is gone, or has too many trials.
    std::unique_ptr<Watch> watch(pid_t pid, std::uint64_t lanes);
    /// Detaches the program once there has been no trial for a while.
    void step(Time now);

private:
    std::unique_ptr<State> state_;
};

} // namespace halo
