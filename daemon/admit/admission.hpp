#pragma once

#include "admit/containers.hpp"
#include "admit/quarantines.hpp"
#include "store/orders.hpp"

namespace halo {

/// All of a user, a container and a policy that must be equal for code and measurements to carry over. It is
/// part of the store's keys, so it must not change.
std::string terms_of(const KernelFacts& facts, const TuneSettings& settings);
std::shared_ptr<Allowances> allowances_for(const TuneSettings& settings);
/// The store's name for a file's content, on this CPU and on those terms.
std::string program_key(const ElfFile& file, const std::string& terms);

/// Decides whether a process may be touched, and says why not.
class Admission {
public:
    /// What a look at a process has shown.
    struct Look {
        bool is_halos_own = false;  ///< it is the daemon or a child of it, and nothing more was read
        std::string_view withdrawn; ///< why the code that it holds must come out; empty if that may stay
    };

    /// The references must outlive the object. `ancestor` is that of a private daemon's processes.
    Admission(PolicyLookup policy, const Orders& orders, const Quarantines& quarantines, const Store& store,
              std::optional<pid_t> ancestor)
        : policy_(std::move(policy)), orders_(orders), quarantines_(quarantines), store_(store),
          ancestor_(ancestor) {}

    /// This takes effect at a process's next look().
    void set_policy(PolicyLookup policy) { policy_ = std::move(policy); }

    /// Brings a process's image, facts and policy up to date. Throws if it is gone.
    Look look(Process& process, ElfCache& files);
    /// After a look: why the process is left alone, with the remedy; empty if it may be tuned. Throws if it
    /// is gone.
    std::string refusal(Process& process) const;
    [[nodiscard]] bool is_reverted(const Process& process) const;

private:
    PolicyLookup policy_;
    const Orders& orders_;
    const Quarantines& quarantines_;
    const Store& store_;
    std::optional<pid_t> ancestor_;
    Containers containers_;
};

} // namespace halo
