#include "admit/allowance.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds window = 10s;
/// How much of the allowance may be spent ahead of time.
constexpr Seconds burst = 1s;

} // namespace

void Allowance::charge(Time time, double lost_seconds) {
    if (lost_seconds <= 0)
        return;
    if (!charges_.empty())
        time = std::max(time, charges_.back().time);
    debt_ = debt(time) + lost_seconds;
    charges_.push_back({time, lost_seconds});
    while (charges_.front().time <= time - window)
        charges_.pop_front();
}

double Allowance::whole() const {
    return max_slowdown_ * window.count();
}

double Allowance::available(Time now) const {
    return std::max(0.0, std::min(max_slowdown_ * burst.count() - debt(now), whole() - lost_in_window(now)));
}

bool Allowance::affords(Time now, double expected_seconds) const {
    const double lost = lost_in_window(now);
    return available(now) > 0 && (lost == 0 || lost + expected_seconds <= whole());
}

double Allowance::debt(Time now) const {
    if (charges_.empty())
        return 0;
    return std::clamp(debt_ - max_slowdown_ * (now - charges_.back().time).count(), 0.0, debt_);
}

double Allowance::lost_in_window(Time now) const {
    double lost = 0;
    for (const Charge& charge : charges_)
        if (charge.time > now - window)
            lost += charge.seconds;
    return lost;
}

} // namespace halo
