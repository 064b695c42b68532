#pragma once

#include "attach/family.hpp"

namespace halo {

/// Lets an instrumented image run in one family for moments, as often as the family's allowance pays for.
/// Many short bursts see more of a workload than one long one.
class Bursts {
public:
    /// More would only fight over the counters' cache lines.
    static constexpr std::size_t most_heirs = 4;

    /// Between bursts, the gates follow `rest`.
    Bursts(Family::SharedRoutes counting, Family::SharedRoutes rest)
        : counting_(std::move(counting)), rest_(std::move(rest)) {}

    /// Begins or ends a burst, if that is due. If one has ended, returns the CPU time that it cost the
    /// family. Throws if the family is out of reach.
    std::optional<Seconds> step(Family& family, Time now);
    [[nodiscard]] Time due() const { return due_; }
    [[nodiscard]] bool is_running() const { return began_.has_value(); }

private:
    Family::SharedRoutes counting_;
    Family::SharedRoutes rest_;
    std::optional<Time> began_;
    Time due_{};
};

} // namespace halo
