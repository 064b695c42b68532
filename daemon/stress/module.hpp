#pragma once

#include "attach/instance.hpp"
#include "build/compiler_pool.hpp"
#include "stress/plan.hpp"

namespace halo::stress {

/// What must happen before a held thread can go on.
struct Need {
    struct Compile {
        Plan* plan;
        Subject* subject;
        Job job;
        JobFiles files;
    };
    /// See Tracer::detour().
    struct Detour {
        std::uint64_t from;
        std::uint64_t until;
    };

    std::optional<Compile> compile;
    std::optional<Detour> detour;
};

/// Carries out a plan in one process. Each gate leads to a meter, which counts calls, passes them on to a
/// version, and holds the thread whose call ends the turn. Other threads run on while that one waits.
class StressedModule {
public:
    /// Both must outlive the object.
    StressedModule(Instance& instance, Plan& plan);

    /// Call these until they need nothing. Both throw if the process is out of reach.
    /// Attaches the module and opens its gates.
    std::optional<Need> start(Time now);
    /// Begins the next turn, if `address` is in one of this module's meters.
    std::optional<Need> serve(std::uint64_t address);

    /// Hands what the process has counted so far to the plan.
    void collect();
    /// Logs the versions that are in, and the one that holds `address`.
    void report_fault(std::uint64_t address) const;

private:
    struct Turn {
        Subject* subject = nullptr;
        Variant* version = nullptr; ///< null for the original code
        Placement meter;
        std::uint64_t length = 0;    ///< in calls
        std::uint64_t collected = 0; ///< of its calls
        std::uint64_t earlier = 0;   ///< calls of the subject in this process before it
        std::optional<Variant*> next;
    };

    [[nodiscard]] std::uint64_t original(const Subject& subject) const;
    const Placement* place(const Subject& subject, const Variant* version);
    void begin(Turn& turn, Variant* version, std::uint64_t target, std::uint64_t length);
    void collect(Turn& turn);

    Instance& instance_;
    Plan& plan_;
    std::vector<Turn> turns_;
    std::map<const Variant*, std::pair<const Subject*, Placement>> placed_;
    unsigned failed_attaches_ = 0;
};

} // namespace halo::stress
