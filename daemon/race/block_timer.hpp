#pragma once

#include "race/absences.hpp"
#include "shim/processor/native.hpp"

namespace halo {

/// Turns what a harness records into CPU time.
class BlockTimer {
public:
    /// Of ticks(). The estimate sharpens as the object ages.
    [[nodiscard]] double ticks_per_second() const {
        return static_cast<double>(ticks() - first_tick_) / (Time(Clock::now()) - started_).count();
    }
    [[nodiscard]] Absences& absences() { return absences_; }

private:
    Absences absences_;
    Time started_ = Clock::now();
    std::uint64_t first_tick_ = ticks();
};

} // namespace halo
