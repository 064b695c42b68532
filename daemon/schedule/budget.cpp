#include "schedule/budget.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds longest_saving = 5s;

} // namespace

Budget::Budget(double cores, Time now, Seconds spent)
    : cores_(cores), updated_(now), spent_(spent), balance_(cores * longest_saving) {}

void Budget::account(Time now, Seconds spent) {
    balance_ = std::min(balance_ + cores_ * (now - updated_) - (spent - spent_), cores_ * longest_saving);
    updated_ = now;
    spent_ = spent;
}

} // namespace halo
