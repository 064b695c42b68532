#pragma once

#include "race/absences.hpp"

namespace halo {

/// Turns what a harness records into CPU time.
class BlockTimer {
public:
    /// Of the time-stamp counter. The estimate sharpens as the object ages.
    [[nodiscard]] double ticks_per_second() const {
        return static_cast<double>(__builtin_ia32_rdtsc() - first_tick_) /
               (Time(Clock::now()) - started_).count();
    }
    [[nodiscard]] Absences& absences() { return absences_; }

private:
    Absences absences_;
    Time started_ = Clock::now();
    std::uint64_t first_tick_ = __builtin_ia32_rdtsc();
};

} // namespace halo
