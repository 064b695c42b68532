#pragma once

#include "attach/family.hpp"
#include "race/family_clock.hpp"
#include "race/work_ratio.hpp"

#include <random>

namespace halo {

/// Switches a whole family between its original code and an image, in pairs of turns that a coin orders. Each
/// turn is measured once the calls in progress have ended and the caches are warm.
class Alternation {
public:
    struct Arms {
        Family::SharedRoutes plain;
        Family::SharedRoutes image;
        Family::SharedRoutes rest; ///< while the allowance pays for no pair
    };
    struct Progress {
        std::optional<BlockPair> pair;
        Seconds lost{}; ///< of the family's CPU time
    };

    /// Throws if the family is out of reach, as step() does.
    Alternation(const Family& family, Arms arms) : arms_(std::move(arms)), clock_(family.pids()) {}

    /// `slowdown` is what a pair is taken to cost, as a share of its length.
    Progress step(Family& family, Time now, double slowdown);
    [[nodiscard]] Time due() const { return due_; }

private:
    static constexpr Seconds usual_turn = 30ms;

    enum class State : std::uint8_t { Resting, Settling, FirstHalf, SecondHalf };
    struct Reading {
        std::array<std::array<std::uint64_t, abi::Pool::markers>, 2> marks{};
        Seconds cpu{};
    };

    void begin_pair(Family& family, Time now, double slowdown);
    void begin_turn(Family& family, Time now);
    [[nodiscard]] Reading read(const Family& family) const;
    /// What has happened since the last reading.
    Turn read_on(const Family& family);
    Progress end_pair(Family& family, Time now, double slowdown);

    Arms arms_;
    FamilyClock clock_;
    std::mt19937 coin_{std::random_device()()};
    State state_ = State::Resting;
    Time due_{};
    Time pair_began_{};
    Time users_checked_{};
    Seconds length_ = usual_turn; ///< of a turn's measurement
    Seconds switch_time_{};
    std::int64_t credits_ = 50'000;
    unsigned silent_pairs_ = 0; ///< in a row
    unsigned arm_ = 0;
    bool is_second_ = false;
    bool has_lapsed_ = false;
    Reading latest_;
    std::array<Turn, 2> turns_;
};

} // namespace halo
