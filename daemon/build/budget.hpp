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

    /// Compiles must wait.
    [[nodiscard]] bool exhausted() const { return balance_ <= 0s; }
    /// All work must wait. Compiles stop well before this, so that they cannot starve the trials of their
    /// code.
    [[nodiscard]] bool overdrawn() const;
    /// The cores used over the last ten seconds or so.
    [[nodiscard]] double recent_use() const { return recent_use_; }

private:
    double cores_;
    Time updated_;
    Seconds spent_;
    Seconds balance_;
    double recent_use_ = 0;
};

} // namespace halo
