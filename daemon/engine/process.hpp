#pragma once

#include "base/cpu_time.hpp"
#include "engine/exposure.hpp"
#include "engine/options.hpp"
#include "model/status.hpp"
#include "profile/unwinder.hpp"
#include "tune/allowance.hpp"

#include <algorithm>

namespace halo {

class Instance;
struct SampledProcess;

/// A process that has been sampled, or that may hold Halo's code.
struct Process {
    static constexpr double hot_cores = 0.02;

    Process(pid_t pid, Time now)
        : pid(pid), first_seen(now), measured(now), active(now), cpu_time(cpu_time_of(pid)) {}
    Process(const Process&) = delete;
    ~Process();

    /// Updates `cores`. False if the process is gone.
    bool measure(Time now);
    /// It is busy, or it is one of many processes of a program that are busy together.
    [[nodiscard]] bool hot() const {
        return cores >= hot_cores || (cores >= hot_cores / 100 && kin_cores >= hot_cores);
    }
    /// The share of the time in which it works. A slowdown is relative to that.
    [[nodiscard]] double duty() const { return std::clamp(cores, hot_cores, 1.0); }
    /// Whether any of its gates may be open.
    [[nodiscard]] bool holds_code() const { return heir || !instances.empty(); }
    /// What unwinds its samples; null if they come without a stack.
    [[nodiscard]] const ProcessImage* stack_reader() const {
        return !instances.empty() ? &*image : observed ? &*observed : nullptr;
    }
    /// Nothing unless it is hot or holds new code.
    [[nodiscard]] std::optional<ProcessStatus> status() const;

    pid_t pid;
    Time first_seen;
    Time measured;
    Time active; ///< when it was last sampled
    std::optional<Seconds> cpu_time;
    double cores = 0;
    double kin_cores = 0; ///< of all processes with its `exe`
    bool gone = false;    ///< though its exit has not been reported yet

    /// When to look at its policy and its modules again, if it is hot or `urgent`.
    Time next_look{};
    unsigned looks = 0;
    bool urgent = false;
    std::string arrived_as; ///< the name under which its exec was expected
    bool heir = false;      ///< of a parent, or of an earlier halod, that had opened gates
    Time closed{};          ///< when its own gates were last closed

    KernelFacts facts;
    bool identified = false; ///< all of `facts` are known, and not just its `exe`
    std::optional<Grant> grant;
    bool quarantined = false;
    std::optional<bool> in_another_run; ///< of haloctl; once known, it stays so
    std::optional<unsigned> briefed;    ///< the sum of its exposures' revisions, as the witness knows them
    std::optional<Allowance> allowance;
    std::optional<ProcessImage> image;
    std::optional<ProcessImage> observed; ///< if a policy matches it, but it is not tuned
    std::shared_ptr<SampledProcess> sampled;
    std::vector<std::shared_ptr<Instance>> instances;
    std::vector<std::shared_ptr<Exposure>> exposures; ///< one for each arena that it maps
    std::string reason;                               ///< why it is left alone
};

} // namespace halo
