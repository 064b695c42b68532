#pragma once

#include "base/clock.hpp"
#include "engine/knocks.hpp"
#include "learn/advisor.hpp"
#include "model/status.hpp"
#include "profile/absences.hpp"
#include "profile/seccomp.hpp"
#include "profile/unwinder.hpp"
#include "store/store.hpp"

#include <filesystem>

namespace halo {

/// In seconds, by the calendar's clock.
double since_epoch(Time time);

/// What all parts of one engine share.
class Services {
public:
    Services(const std::filesystem::path& state_directory, std::vector<std::filesystem::path> sockets,
             bool is_private);

    /// Of the time-stamp counter. The estimate sharpens as the daemon ages.
    [[nodiscard]] double ticks_per_second() const;

    /// Reads the shipped prior when it is first needed.
    Advisor& advisor();

    /// Queues a change for the bus, once.
    void changed(Change change);

    Store store;
    ElfCache files;
    SeccompInspector seccomp;
    Absences absences;
    Knocks knocks;
    const std::vector<std::filesystem::path> sockets;
    const bool is_private;   ///< it serves `haloctl run`
    const std::string cpu;   ///< its model and features: code for one does not suit another
    const std::string build; ///< names this build of Halo, whose code and profiles suit no other
    Fleet* fleet = nullptr;
    Seconds saved{}; ///< by winners
    Seconds lost{};  ///< by programs, in experiments
    bool paused = false;
    /// A woken process waits only milliseconds for its answer, and none comes during a step. So each step
    /// wakes few.
    unsigned wakes_left = -1;
    std::vector<Change> changes;

private:
    std::optional<Advisor> advisor_;
    Time started_;
    std::uint64_t first_tick_;
};

} // namespace halo
