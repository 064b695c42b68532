#include "build/account.hpp"

#include <algorithm>

namespace halo {
namespace {

/// Of what a usual winner would save within the payback time, this much is risked.
constexpr double staked_share = 0.04;
/// Of the program's CPU time.
constexpr double share_of_use = 0.0005;
/// Of what the winner has saved, and will within the payback time.
constexpr double reinvested_share = 0.5;

} // namespace

bool Account::is_worthwhile(const Outlook& outlook) const {
    // A program is likely to go on for as long again as it has run.
    const double life = std::max(used, outlook.cores * std::max(outlook.age, outlook.payback).count());
    return outlook.payback == 0s ||
           outlook.priority * outlook.next_gain * outlook.share * life >= outlook.cost.count();
}

bool Account::has_credit(const Outlook& outlook) const {
    const double ahead = outlook.share * outlook.payback.count();
    const double stake = staked_share * outlook.first_gain * ahead * std::max(outlook.cores, 1.0);
    const double earned = std::max(saved + ahead * outlook.cores * (outlook.speedup - 1), 0.0);
    return outlook.payback == 0s ||
           spent + outlook.cost.count() <=
               outlook.priority * (stake + share_of_use * outlook.share * used) + reinvested_share * earned;
}

} // namespace halo
