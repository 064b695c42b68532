#pragma once

#include "base/clock.hpp"

namespace halo {

/// Holds Halo's use of the CPU to a rate. What is left unused can be saved up for a few seconds only.
class Budget {
public:
    Budget(double cores, Time now, Seconds spent);

    void set_cores(double cores) { cores_ = cores; }
    /// `spent` is all the CPU time so far.
    void account(Time now, Seconds spent);

    [[nodiscard]] bool exhausted() const { return balance_ <= 0s; }

private:
    double cores_;
    Time updated_;
    Seconds spent_;
    Seconds balance_;
};

} // namespace halo
