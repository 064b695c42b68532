#include "build/budget.hpp"

#include <algorithm>
#include <cmath>

namespace halo {
namespace {

constexpr Seconds longest_saving = 5s;
constexpr Seconds longest_debt = 3s;
constexpr Seconds recent = 10s;

} // namespace

Budget::Budget(double cores, Time now, Seconds spent)
    : cores_(cores), updated_(now), spent_(spent), balance_(cores * longest_saving) {}

void Budget::account(Time now, Seconds spent) {
    balance_ = std::min(balance_ + cores_ * (now - updated_) - (spent - spent_), cores_ * longest_saving);
    recent_use_ = recent_use_ * std::exp((updated_ - now) / recent) + (spent - spent_) / recent;
    updated_ = now;
    spent_ = spent;
}

bool Budget::overdrawn() const {
    return balance_ < -cores_ * longest_debt;
}

} // namespace halo
