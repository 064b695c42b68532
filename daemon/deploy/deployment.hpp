#pragma once

#include "base/clock.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <set>

namespace halo {

/// Keeps track of the targets whose code is out of date, and tries them again at growing intervals.
template <typename Target>
class Deployment {
public:
    /// It is kept no longer than it lives.
    void add(std::weak_ptr<Target> target) {
        pending_.insert(std::move(target));
        due_ = {};
    }

    /// If that is due, calls `deploy` for each target, which returns whether that one is done.
    void step(Time now, const std::function<bool(Target&)>& deploy) {
        if (now < due_)
            return;
        delay_ = due_ == Time() ? first_delay : std::min(2 * delay_, longest_delay);
        std::erase_if(pending_, [&](const auto& each) { return each.expired() || deploy(*each.lock()); });
        due_ = pending_.empty() ? Time::max() : now + delay_;
    }

    [[nodiscard]] Time due() const { return due_; }

private:
    static constexpr Seconds first_delay = 5ms;
    static constexpr Seconds longest_delay = 5s;

    std::set<std::weak_ptr<Target>, std::owner_less<>> pending_;
    Time due_{};
    Seconds delay_{};
};

} // namespace halo
