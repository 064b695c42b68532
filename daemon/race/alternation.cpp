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
constexpr double switching_cost = 0.005;
/// What it costs halod to wake for the readings.
constexpr Seconds steps_in_pair = 1ms;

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

void Alternation::rest(Family& family, Time now, Time until) {
    family.head()->arena().pool().running = 0;
    due_ = until;
    family.route(arms_.rest, now);
}

void Alternation::begin_pair(Family& family, Time now, double slowdown) {
    tempo_.length = std::clamp(std::max(tempo_.length, tempo_.switch_time / most_for_switching),
                               shortest_turn, longest_turn);
    Instance& head = *family.head();
    if (!head.process().allowances->slowdown.affords(now, 2 * slowdown * tempo_.length.count()) ||
        (delays_ && !head.process().may_be_delayed(now)))
        return rest(family, now, now + 200ms);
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
    pool.credits = tempo_.credits;
    pool.running = 1;
    const Seconds before = *cpu_time_of(getpid());
    family.route(arm_ == 0 ? arms_.plain : arms_.image, now);
    tempo_.switch_time = (3 * tempo_.switch_time + *cpu_time_of(getpid()) - before) / 4;
    state_ = State::Settling;
    due_ = now + tempo_.switch_time + settling_share * tempo_.length;
}

Alternation::Ended Alternation::end_pair(Family& family, Time now, double slowdown) {
    const Seconds lost = slowdown * (now - pair_began_);
    family.head()->process().allowances->slowdown.charge(now, lost.count());
    if (delays_)
        family.head()->process().was_delayed(now, (now - pair_began_) / 2 * family.head()->process().duty());
    const std::optional<BlockPair> pair = has_lapsed_ ? std::nullopt : compare_turns(turns_[0], turns_[1]);
    // Turns that keep saying nothing are too short for the program's calls, and those that weigh little are
    // too long for its kinds of work.
    tempo_.silent_pairs = pair ? 0 : tempo_.silent_pairs + 1;
    if (!pair)
        tempo_.length *= std::min(1 + 0.02 * tempo_.silent_pairs, 1.3);
    else if (tempo_.length > Tempo::usual_turn ||
             pair->seconds[0] + pair->seconds[1] < light_pair * (turns_[0].cpu + turns_[1].cpu).count())
        tempo_.length *= 0.9;
    else
        tempo_.length *= 1.02;
    const auto work =
        static_cast<std::int64_t>(std::min<std::uint64_t>(turns_[0].work() + turns_[1].work(), 1 << 30));
    tempo_.credits = std::max(tempo_.credits - tempo_.credits / 16, 8 * work + 10'000);
    // The process has closed some gates itself.
    if (has_lapsed_)
        family.route(arms_.rest, now);
    state_ = State::Resting;
    return {pair, {now - pair_began_, lost * family.cores(), 3 * tempo_.switch_time + steps_in_pair}};
}

std::optional<Alternation::Ended> Alternation::step(Family& family, Time now, Speeds speeds) {
    if (now < due_)
        return {};
    // Of a pair's length, what goes to make up for the slower code, and for the cold caches after each
    // switch.
    const double slowdown = switching_cost + std::max(1 - (1 + speeds.image) / (2 * speeds.rest), 0.0);
    if (state_ == State::Resting) {
        // A check of a slow winner only spares the server some of that.
        delays_ = speeds.image * delaying_ratio < 1 && arms_.image != arms_.rest;
        begin_pair(family, now, slowdown);
    } else if (state_ != State::SecondHalf) {
        turns_[arm_] = read_on(family);
        state_ = state_ == State::Settling ? State::FirstHalf : State::SecondHalf;
        due_ = now + tempo_.length / 2;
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
