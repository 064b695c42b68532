#include "race/image_trial.hpp"
#include "race/standing_check.hpp"
#include "race/work_ratio.hpp"

#include <gtest/gtest.h>

#include <random>

namespace halo {
namespace {

/// A program with two kinds of work, which take turns of their own, and with a timer.
class Program {
public:
    explicit Program(unsigned seed) : random_(seed) {}

    Turn run(double speed) {
        kind_ ^= random_() % 5 == 0;
        Turn turn{.cpu = Seconds(std::uniform_real_distribution(0.01, 0.03)(random_))};
        const double work = turn.cpu.count() * speed * std::lognormal_distribution(0.0, 0.05)(random_);
        for (unsigned marker = 0; marker < 10; ++marker)
            turn.marks[10 * kind_ + marker] = std::poisson_distribution(work * (kind_ ? 5e3 : 9e4))(random_);
        turn.marks[20] = 30;
        return turn;
    }

    BlockPair pair(double speed) {
        for (;;) {
            const bool image_first = random_() & 1;
            const Turn first = run(image_first ? speed : 1);
            const Turn second = run(image_first ? 1 : speed);
            if (const auto pair = image_first ? compare_turns(second, first) : compare_turns(first, second))
                return *pair;
        }
    }

    Verdict judge(double speed) {
        for (ImageTrial trial(1);;)
            if (const auto verdict = trial.add(pair(speed)))
                return *verdict;
    }

private:
    std::mt19937 random_;
    unsigned kind_ = 0;
};

TEST(WorkRatio, ACheckFindsTheSpeedOfAProgramWhoseWorkChanges) {
    for (const double speed : {0.8, 1.0, 1.1, 1.6}) {
        Program program(1);
        StandingCheck check;
        while (check.record().usual.pairs < 80) {
            const auto [original, image] = program.pair(speed).seconds;
            check.learn(original, image);
        }
        EXPECT_NEAR(check.gain().value().ratio, speed, 0.025 * speed);
    }
}

TEST(WorkRatio, EqualCodeSeldomWinsAndFasterCodeDoes) {
    unsigned equal_wins = 0;
    for (unsigned seed = 0; seed < 40; ++seed) {
        equal_wins += Program(seed).judge(1).outcome == Outcome::Won;
        EXPECT_EQ(Program(seed).judge(1.08).outcome, Outcome::Won) << seed;
    }
    EXPECT_LE(equal_wins, 2);
}

TEST(WorkRatio, ATurnThatWasNotOfOneArmSaysNothing) {
    const Turn clean{.marks = {1000}, .cpu = 30ms};
    EXPECT_TRUE(compare_turns(clean, clean));
    EXPECT_FALSE(compare_turns({.marks = {1000}, .strays = 200, .cpu = 30ms}, clean));
    EXPECT_FALSE(compare_turns(clean, {.cpu = 30ms}));
    EXPECT_FALSE(compare_turns({.marks = {3}, .cpu = 30ms}, {.marks = {5}, .cpu = 30ms}));
}

TEST(WorkRatio, WorkThatBeginsBetweenTwoTurnsIsNoSpeedUp) {
    const Turn usual{.marks = {1000}, .cpu = 12ms};
    const BlockPair faster = compare_turns(usual, {.marks = {1250}, .cpu = 12ms}).value();
    const BlockPair begun = compare_turns({.marks = {0, 3}, .cpu = 12ms}, usual).value();
    EXPECT_LT(begun.seconds[0] - begun.seconds[1], (faster.seconds[0] - faster.seconds[1]) / 10);
}

TEST(ImageTrial, EndsSoonThoughAFewPairsOutweighTheRest) {
    ImageTrial trial(1);
    std::optional<Verdict> verdict;
    for (unsigned pair = 0; pair < 120 && !verdict; ++pair) {
        const double weight = pair % 8 == 0 ? 1 : 0.01;
        verdict = trial.add({{1.3 * weight, weight}});
    }
    EXPECT_EQ(verdict.value().outcome, Outcome::Won);
}

TEST(ImageTrial, EndsInATieIfItGetsNoPairs) {
    ImageTrial trial(1);
    EXPECT_FALSE(trial.wait(30s));
    EXPECT_EQ(trial.wait(31s).value().outcome, Outcome::Tie);
}

TEST(ImageTrial, ANewImageMustBeatTheWinnerAndNotJustTheOriginal) {
    const Verdict won{.outcome = Outcome::Won, .ratio = 1.2, .low = 1.18, .high = 1.22, .pairs = 50};
    EXPECT_EQ(ImageTrial(1.1).against_incumbent(won).outcome, Outcome::Won);
    EXPECT_EQ(ImageTrial(1.3).against_incumbent(won).outcome, Outcome::Lost);
}

} // namespace
} // namespace halo
