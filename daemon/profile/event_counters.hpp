#pragma once

#include "base/descriptor.hpp"

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace halo {

/// Counts events of perf_event_open(2) in a process's own code, for as long as it lives.
class EventCounters {
public:
    struct Event {
        std::uint32_t type;
        std::uint64_t config;

        auto operator<=>(const Event&) const = default;
    };

    /// A feature: one count over another, times a factor that spreads it from 0 to 1.
    struct Ratio {
        const char* name;
        Event part;
        Event whole;
        double factor;
    };

    /// Those that Cavazos and Ruvinskiy found to matter, and that most PMUs have.
    static std::span<const Ratio> hardware();

    /// Watches the first few threads. An event that the machine lacks is left out.
    EventCounters(pid_t pid, std::span<const Ratio> ratios);

    [[nodiscard]] std::map<std::string, double> features() const;

private:
    std::span<const Ratio> ratios_;
    std::map<Event, std::vector<Descriptor>> counters_;
};

} // namespace halo
