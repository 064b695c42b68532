#pragma once

#include "base/cpu_time.hpp"
#include "engine/kernel_facts.hpp"
#include "engine/options.hpp"
#include "model/status.hpp"
#include "profile/unwinder.hpp"
#include "tune/allowance.hpp"

namespace halo {

class Instance;

/// A process that has been sampled, or that may hold Halo's code.
struct Process {
    Process(pid_t pid, Time now)
        : pid(pid), first_seen(now), measured(now), active(now), cpu_time(cpu_time_of(pid)) {}

    /// Updates `cores`. False if the process is gone.
    bool measure(Time now);
    [[nodiscard]] bool hot() const { return cores >= 0.02; }
    /// Nothing unless it is hot or holds new code.
    [[nodiscard]] std::optional<ProcessStatus> status() const;

    pid_t pid;
    Time first_seen;
    Time measured;
    Time active; ///< when it was last sampled
    std::optional<Seconds> cpu_time;
    double cores = 0;

    /// When to look at its policy and its modules again, if it is hot or `urgent`.
    Time next_look{};
    unsigned looks = 0;
    bool urgent = false;
    bool heir = false; ///< forked from a process whose gates were open
    Time closed{};     ///< when its own gates were last closed

    std::string exe;
    KernelFacts facts;
    std::optional<Grant> grant;
    std::optional<Allowance> allowance;
    std::optional<ProcessImage> image;
    std::vector<std::shared_ptr<Instance>> instances;
    std::string reason; ///< why it is left alone
};

} // namespace halo
