#pragma once

#include "attach/family.hpp"
#include "race/family_clock.hpp"
#include "race/standing_check.hpp"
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
        Family::SharedRoutes rest; ///< between pairs
    };
    /// What the turns have taught about a program, which outlasts its processes.
    struct Tempo {
        static constexpr Seconds usual_turn = 30ms;

        Seconds length = usual_turn; ///< of a turn's measurement
        Seconds switch_time{};       ///< that halod takes to set the gates
        std::int64_t credits = 50'000;
        unsigned silent_pairs = 0; ///< in a row
    };
    /// The speeds over the original's of the code that is in, and of the image as far as is known.
    struct Speeds {
        double rest = 1;
        double image = 1;
    };
    struct Ended {
        std::optional<BlockPair> pair; ///< the original's time first; nothing if the turns said too little
        CheckPace::Costs costs;
    };

    /// `tempo` must outlive the object. Throws if the family is out of reach, as the methods do.
    Alternation(const Family& family, Arms arms, Tempo& tempo)
        : arms_(std::move(arms)), tempo_(tempo), clock_(family.pids()) {}

    /// Once a pair has ended, the next step begins another, unless there is a rest().
    std::optional<Ended> step(Family& family, Time now, Speeds speeds);
    void rest(Family& family, Time now, Time until);
    [[nodiscard]] bool is_between_pairs() const { return state_ == State::Resting; }
    [[nodiscard]] Time due() const { return due_; }

private:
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
    Ended end_pair(Family& family, Time now, double slowdown);

    Arms arms_;
    Tempo& tempo_;
    FamilyClock clock_;
    std::mt19937 coin_{std::random_device()()};
    State state_ = State::Resting;
    Time due_{};
    Time pair_began_{};
    Time users_checked_{};
    unsigned arm_ = 0;
    bool is_second_ = false;
    bool delays_ = false; ///< the image is much slower than the original
    bool has_lapsed_ = false;
    Reading latest_;
    std::array<Turn, 2> turns_;
};

} // namespace halo
