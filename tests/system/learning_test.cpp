// Each way of choosing configurations, through a real halod.

#include "base/descriptor.hpp"
#include "model/job.hpp"
#include "model/pass_sequence.hpp"
#include "search/elimination.hpp"
#include "search/strategy.hpp"
#include "store/store.hpp"
#include "tests/system/fixture.hpp"

#include <algorithm>

namespace halo {
namespace {

using Learning = SystemTest;

/// Tells a strategy by the configurations that it planned and compiled on a machine with no precedents.
std::string strategy_of(const StoredSection& section) {
    const auto facts = decode<SectionFacts>(section.profile);
    const std::vector<Attempt>& attempts = section.history.generation.attempts;
    const KnobSpace space = knob_space(facts.shape, {});
    if (std::ranges::any_of(attempts, [](auto& each) { return !sequence_of(each.configuration).empty(); }))
        return "genetic";
    if (facts.openings.empty())
        return attempts.at(0).configuration == elimination_search(space, {}, {}) ? "elimination" : "random";
    for (std::size_t index = 0; index < std::min(attempts.size(), facts.openings.size()); ++index)
        if (attempts[index].configuration != facts.openings[index])
            return "one that ignores its plan";

    Advisor advisor(Prior::parse(read_file(BUILD_DIRECTORY "/lib/halo/prior.json")));
    const auto plan = [&](Strategy strategy) {
        return SearchStrategy::of(strategy).openings(advisor, {facts.traits, space, {}, 0});
    };
    for (const auto& [name, strategy] : {std::pair{"adaptive", Strategy::Adaptive},
                                         {"jit-once", Strategy::JitOnce},
                                         {"similar", Strategy::Similar},
                                         {"voting", Strategy::Voting}})
        if (facts.openings == plan(strategy))
            return name;
    // The rest of this plan is drawn by chance.
    return facts.openings.front() == plan(Strategy::Counters).front() ? "counters" : "an unknown one";
}

class EachStrategy : public SystemTest, public testing::WithParamInterface<const char*> {};

TEST_P(EachStrategy, FindsAWinner) {
    build_file("divide.c");
    start("./app", fmt::format("--set tune.strategy={}", GetParam()));
    wait_for_winner();
    // A random configuration may win without the constant, and a later one may be too long to find it in.
    EXPECT_TRUE(is_compiled_for(FIRST_DIVISOR) || GetParam() == std::string_view("random"));
    control("resume");
    // Several strategies begin alike. The third trial is past that beginning and its audit.
    wait_for("three trials, or the end of the search",
             [&] { return trials() >= 3 || work_section().state == "tuned"; });
    EXPECT_EQ(finish(), 0);

    const std::string program =
        Database(directory / "state" / Store::file_name).query("SELECT program FROM sections").at(0).at(0);
    EXPECT_EQ(strategy_of(Store(directory / "state").sections(program).at(0)), GetParam());
}

INSTANTIATE_TEST_SUITE_P(Learning, EachStrategy,
                         testing::Values("adaptive", "genetic", "elimination", "similar", "voting",
                                         "counters", "random"));

TEST_F(Learning, AConstantThatFailsInSomeLongCallsIsProfiledAgain) {
    build_file("long_calls.c");
    board->phase = 2;
    start();
    board->phase = 0;
    // Its first winner misses from the start, so no gain is seen to fade.
    wait_for("a profile", [&] { return log().find("found 1 run-time constant") != std::string::npos; });
    board->phase = 1;
    wait_for("code for the other value", [&] { return is_compiled_for(SECOND_DIVISOR); });
    EXPECT_THAT(log(), testing::HasSubstr("a run-time constant fails in many calls"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Learning, ANewReleaseStartsWithTheOldWinner) {
    // No strategy would begin with this, so only the store can suggest it to the second build.
    const std::string odd = "codegen=2 jump_threading=20 slp=5";
    build_file("divide.c");
    start("./app", fmt::format("--set tune.strategy=jit-once --set 'tune.first=[\"{}\"]'", odd));
    wait_for_winner();
    EXPECT_EQ(finish(), 0);

    build_file("divide.c", "-O2 -fstack-protector-all");
    start("./app", "--set tune.strategy=jit-once");
    wait_for_winner();
    EXPECT_EQ(work_section().configuration, odd);
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
