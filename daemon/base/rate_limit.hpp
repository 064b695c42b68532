#pragma once

#include "base/clock.hpp"

#include <algorithm>

namespace halo {

/// Admits `PerSecond` events a second, and up to two seconds' worth at once.
template <unsigned PerSecond>
class RateLimit {
public:
    [[nodiscard]] bool has_room(Time now) const { return paid_until_ + cost / 2 < now + 2s; }
    void count(Time now) { paid_until_ = std::max(paid_until_, now) + cost; }
    /// Whether it is as good as new.
    [[nodiscard]] bool is_idle(Time now) const { return paid_until_ <= now; }

private:
    static constexpr Seconds cost{1.0 / PerSecond};

    Time paid_until_;
};

} // namespace halo
