#include "build/account.hpp"

#include <gtest/gtest.h>

namespace halo {
namespace {

constexpr Outlook usual{.payback = 5min, .cores = 1, .first_gain = 0.2, .next_gain = 0.02, .cost = 200ms};

/// What a search that never stops by itself gets to spend, over so long a time.
double spent_in(Seconds time, Outlook outlook) {
    Account account;
    for (; outlook.age < time; outlook.age += 1s) {
        account.used += outlook.cores;
        account.saved += outlook.cores * (outlook.speedup - 1);
        if (account.is_worthwhile(outlook) && account.has_credit(outlook))
            account.spent += outlook.cost.count();
    }
    return account.spent;
}

TEST(Account, WhereNothingWinsItStopsAtASmallShareOfTheProgramsTime) {
    EXPECT_GT(spent_in(1min, usual), 2);
    EXPECT_LT(spent_in(30min, usual), 0.002 * 1800);
    EXPECT_LT(spent_in(24h, usual), 0.001 * 86'400);
}

TEST(Account, AWinnerPaysForMoreSearchButNeverAllItsSavings) {
    Outlook outlook = usual;
    outlook.speedup = 1.05;
    EXPECT_GT(spent_in(5min, outlook), 2 * spent_in(5min, usual));
    EXPECT_LT(spent_in(30min, outlook), 0.05 * 1800);
}

TEST(Account, DearWorkWaitsUntilALightProgramHasRunForLong) {
    Outlook outlook{.payback = 15min, .cores = 0.05, .next_gain = 0.15, .cost = 60s};
    EXPECT_FALSE(Account().is_worthwhile(outlook));
    EXPECT_TRUE(Account{.used = 500}.is_worthwhile(outlook));
    outlook.payback = 0s;
    EXPECT_TRUE(Account().is_worthwhile(outlook) && Account{.spent = 1e6}.has_credit(outlook));
}

} // namespace
} // namespace halo
