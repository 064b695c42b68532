#pragma once

#include "build/job_source.hpp"
#include "fleet/courier.hpp"
#include "model/fleet.hpp"

namespace halo {

/// The jobs that this host takes from the others, while `fleet.compile` is set. Each is a source for its
/// CompilerPool, and so runs within its budget.
class Commissions {
public:
    /// `build` is that of this host's workers.
    Commissions(fleet::Courier& courier, std::string build, std::filesystem::path state_directory);

    /// Without these calls, the other hosts soon take this one for lost.
    void step(Time now);
    void add_sources_to(std::vector<std::shared_ptr<JobSource>>& sources) const;
    /// Whether a job is likely to come soon.
    [[nodiscard]] bool is_in_demand(Time now) const;
    void report(FleetStatus& status) const;

private:
    struct Desk;
    class Commission;

    void take_in(Time now);
    void hand_over();

    fleet::Courier& courier_;
    std::string build_;
    std::filesystem::path state_directory_;
    std::shared_ptr<const Desk> desk_; ///< null while this host takes no jobs
    std::vector<std::shared_ptr<Commission>> open_;
    std::future<std::shared_ptr<Commission>> taking_;
    std::deque<std::future<void>> deliveries_;
    Time next_look_{};
    std::optional<Time> last_taken_;
    unsigned served_ = 0;
    std::optional<std::string> trouble_;
};

} // namespace halo
