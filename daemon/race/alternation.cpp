#include "race/alternation.hpp"

#include "base/cpu_time.hpp"

#include <unistd.h>

namespace halo {
namespace {

constexpr Seconds shortest_turn = 8ms;
constexpr Seconds longest_turn = 2s;
/// Of a turn's length.
constexpr double settling_share = 0.2;
constexpr double most_for_switching = 0.1;
/// Of its CPU time, what a pair weighs at most if the work changed in it.
constexpr double light_pair = 0.05;
constexpr Seconds user_check_interval = 1s;

} // namespace

Alternation::Reading Alternation::read(const Family& family) const {
    const volatile abi::Pool& pool = family.head()->arena().pool();
    Reading reading{.cpu = clock_.read()};
    for (const unsigned arm : {0, 1})
        std::ranges::copy(pool.marks[arm], reading.marks[arm].begin());
    return reading;
}

Turn Alternation::read_on(const Family& family) {
    const Reading start = std::exchange(latest_, read(family));
    Turn turn{.cpu = latest_.cpu - start.cpu};
    for (std::size_t marker = 0; marker < turn.marks.size(); ++marker) {
        turn.marks[marker] = latest_.marks[arm_][marker] - start.marks[arm_][marker];
        turn.strays += latest_.marks[arm_ ^ 1][marker] - start.marks[arm_ ^ 1][marker];
    }
    return turn;
}

void Alternation::begin_pair(Family& family, Time now, double slowdown) {
    length_ = std::clamp(std::max(length_, switch_time_ / most_for_switching), shortest_turn, longest_turn);
    Instance& head = *family.head();
    if (!head.process().allowance->affords(now, 2 * slowdown * length_.count())) {
        head.arena().pool().running = 0;
        state_ = State::Resting;
        due_ = now + 200ms;
        return family.route(arms_.rest, now);
    }
    if (now > users_checked_ + user_check_interval) {
        head.check_users();
        users_checked_ = now;
    }
    pair_began_ = now;
    arm_ = coin_() & 1;
    is_second_ = has_lapsed_ = false;
    begin_turn(family, now);
}

void Alternation::begin_turn(Family& family, Time now) {
    volatile abi::Pool& pool = family.head()->arena().pool();
    pool.credits = credits_;
    pool.running = 1;
    const Seconds before = *cpu_time_of(getpid());
    family.route(arm_ == 0 ? arms_.plain : arms_.image, now);
    switch_time_ = (3 * switch_time_ + *cpu_time_of(getpid()) - before) / 4;
    state_ = State::Settling;
    due_ = now + switch_time_ + settling_share * length_;
}

Alternation::Progress Alternation::end_pair(Family& family, Time now, double slowdown) {
    const Seconds lost = slowdown * (now - pair_began_);
    family.head()->process().allowance->charge(now, lost.count());
    const std::optional<BlockPair> pair = has_lapsed_ ? std::nullopt : compare_turns(turns_[0], turns_[1]);
    // Turns that keep saying nothing are too short for the program's calls, and those that weigh little are
    // too long for its kinds of work.
    silent_pairs_ = pair ? 0 : silent_pairs_ + 1;
    if (!pair)
        length_ *= std::min(1 + 0.02 * silent_pairs_, 1.3);
    else if (length_ > usual_turn ||
             pair->seconds[0] + pair->seconds[1] < light_pair * (turns_[0].cpu + turns_[1].cpu).count())
        length_ *= 0.9;
    else
        length_ *= 1.02;
    const auto work =
        static_cast<std::int64_t>(std::min<std::uint64_t>(turns_[0].work() + turns_[1].work(), 1 << 30));
    credits_ = std::max(credits_ - credits_ / 16, 8 * work + 10'000);
    // The process has closed some gates itself.
    if (has_lapsed_)
        family.route(arms_.rest, now);
    begin_pair(family, now, slowdown);
    return {pair, lost * family.cores()};
}

Alternation::Progress Alternation::step(Family& family, Time now, double slowdown) {
    if (now < due_)
        return {};
    if (state_ == State::Resting) {
        begin_pair(family, now, slowdown);
    } else if (state_ != State::SecondHalf) {
        turns_[arm_] = read_on(family);
        state_ = state_ == State::Settling ? State::FirstHalf : State::SecondHalf;
        due_ = now + length_ / 2;
    } else {
        turns_[arm_] = Turn::joined(turns_[arm_], read_on(family));
        has_lapsed_ |= family.head()->arena().pool().running == 0;
        if (std::exchange(is_second_, true))
            return end_pair(family, now, slowdown);
        arm_ ^= 1;
        begin_turn(family, now);
    }
    return {};
}

} // namespace halo
