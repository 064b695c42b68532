#pragma once

#include "admit/allowance.hpp"
#include "admit/brood.hpp"
#include "admit/given_code.hpp"
#include "admit/grant.hpp"
#include "base/cpu_time.hpp"
#include "sample/unwinder.hpp"
#include "target/earlier_arenas.hpp"

#include <algorithm>

namespace halo {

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
    /// Its forks are busy, so new code that it holds serves those to come.
    [[nodiscard]] bool is_forebear() const { return brood.cores() >= hot_cores; }
    /// With those of its forks that are not measured by themselves.
    [[nodiscard]] double cores_with_brood() const { return cores + brood.unattended_cores(); }
    /// The share of the time in which it works. A slowdown is relative to that.
    [[nodiscard]] double duty() const { return std::clamp(cores, hot_cores, 1.0); }
    /// Whether code that is much slower than the original may run in it now.
    [[nodiscard]] bool may_be_delayed(Time now) const {
        return !is_server || allowances->delay.available(now) > 0;
    }
    /// Such code has run for this long.
    void was_delayed(Time now, Seconds time) const {
        if (is_server)
            allowances->delay.charge(now, time.count() / duty());
    }
    /// Whether some module of it takes part in tuning.
    [[nodiscard]] bool is_admitted() const { return !terms.empty(); }
    /// Whether any of its gates may be open.
    [[nodiscard]] bool holds_code() const { return inherits_code || is_admitted(); }
    /// What unwinds its samples; null if they come without a stack.
    [[nodiscard]] const ProcessImage* stack_reader() const {
        return is_admitted() ? &*image : observed ? &*observed : nullptr;
    }

    pid_t pid;
    Time first_seen;
    Time measured;
    Time active; ///< when it was last sampled
    std::optional<Seconds> cpu_time;
    double cores = 0;
    double kin_cores = 0; ///< of all processes with its `exe`
    Brood brood;
    bool gone = false; ///< though its exit has not been reported yet

    /// When to look at its policy and its modules again, if it is hot or `urgent`.
    Time next_look{};
    unsigned looks = 0;
    bool urgent = false;
    bool inherits_code = false; ///< from a parent, or an earlier halod, that had opened gates
    Time closed{};              ///< when its own gates were last closed

    KernelFacts facts;
    bool identified = false; ///< all of `facts` are known, and not just its `exe`
    std::optional<Grant> grant;
    std::string terms; ///< on which it is admitted, as terms_of() gives them
    bool quarantined = false;
    bool is_held_out = false;
    std::optional<bool> in_another_run; ///< of haloctl; once known, it stays so
    std::optional<unsigned> briefed;    ///< the sum of the revisions of its code, as the witness knows them
    std::shared_ptr<Allowances> allowances; ///< a run takes over those of the one before
    bool is_server = false;
    std::optional<ProcessImage> image;
    std::optional<ProcessImage> observed;               ///< if a policy matches it, but it is not tuned
    std::vector<std::shared_ptr<GivenCode>> given_code; ///< one for each arena that it maps
    std::string reason;                                 ///< why it is left alone

    Time in_large_module{}; ///< when one of its modules was last found to be tuned as an image
    // These outlast an attachment; see Renewal.
    Vacated vacated;
    Time next_renewal{};
    Seconds renewal_pause{};
};

} // namespace halo
