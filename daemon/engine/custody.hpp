#pragma once

#include "engine/arrivals.hpp"
#include "engine/program.hpp"
#include "engine/quarantines.hpp"
#include "store/orders.hpp"

namespace halo {

/// What decides whether a process may be touched, beside its policy. All of it outlives the Custody.
struct Admission {
    const Orders& orders;
    Witness* witness = nullptr;
    std::optional<pid_t> ancestor; ///< of a private daemon's processes
};

/// Decides which processes may be touched, says why not, and joins the others to the programs in them.
class Custody {
public:
    Custody(Services& services, Sampler& sampler, Arrivals& arrivals, PolicyLookup policy,
            Admission admission);

    /// Brings a process's policy, instances and reason up to date.
    void examine(Process& process, Time now);
    /// Puts a process back on its original code, and lets go of it.
    void release(Process& process, std::string_view cause, Time now);

    /// This takes effect at a process's next examine().
    void set_policy(PolicyLookup policy) { policy_ = std::move(policy); }
    [[nodiscard]] bool is_reverted(const Process& process) const;

    [[nodiscard]] Quarantines& quarantines() { return quarantines_; }
    [[nodiscard]] const Quarantines& quarantines() const { return quarantines_; }
    /// Drops a program and its code from memory, unless it still has a process.
    void drop(const std::string& key);

    [[nodiscard]] std::vector<Program*> programs() const;
    /// Whether a program at this path has been hot before, or is quarantined.
    [[nodiscard]] bool knows(const std::string& exe) const;
    /// Its processes must have been released.
    void forget(const std::string& exe);
    /// Has the execs of the programs in the store reported.
    void expect_stored_programs();
    void drop_old_programs(Time now);

private:
    [[nodiscard]] std::string why_untouched(const Process& process) const;
    void adopt_modules(Process& process, Time now);

    Services& services_;
    Sampler& sampler_;
    Arrivals& arrivals_;
    PolicyLookup policy_;
    Admission admission_;
    Quarantines quarantines_;
    std::map<std::string, std::unique_ptr<Program>> programs_;
};

} // namespace halo
