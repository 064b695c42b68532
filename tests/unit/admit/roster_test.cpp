#include "admit/admission.hpp"
#include "admit/roster.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

namespace halo {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr pid_t no_process = 0x7fff'0000;
constexpr Time start(100s);

TEST(Roster, AGoneProcessIsForgottenOnlyAtTheSecondMeasurement) {
    Roster roster;
    roster.note_sample(no_process, start);
    EXPECT_THAT(roster.step(start + 100ms).forgotten, IsEmpty());
    EXPECT_THAT(roster.step(start + 600ms).forgotten, ElementsAre(no_process));
}

TEST(Roster, AColdProcessIsKeptWhileItHoldsCode) {
    Roster roster;
    roster.note_sample(getppid(), start).inherits_code = true;
    EXPECT_THAT(roster.step(start + 1h).forgotten, IsEmpty());
    roster.find(getppid())->inherits_code = false;
    EXPECT_THAT(roster.step(start + 2h).forgotten, ElementsAre(getppid()));
}

TEST(Roster, AnExpectedProgramIsLookedAtAfterItsDelay) {
    Roster roster;
    roster.note_arrival({.pid = getpid(), .name = "app"}, 50ms, start);
    EXPECT_THAT(roster.step(start).looks, IsEmpty());
    EXPECT_EQ(roster.next_step(), start + 50ms);
    EXPECT_THAT(roster.step(start + 50ms).looks, ElementsAre(getpid()));
    EXPECT_FALSE(Roster::begin_look(*roster.find(getpid()), [](const std::string&) { return false; }));
    EXPECT_THAT(roster.step(start + 60ms).looks, IsEmpty());
}

TEST(Roster, AChildIsFollowedIfItsParentHadCodeJustNow) {
    Roster roster;
    const Fork fork{.parent = no_process, .child = no_process + 1};
    Process& parent = roster.track(fork.parent, start);
    EXPECT_EQ(roster.note_fork(fork, start), nullptr);

    parent.closed = start;
    parent.given_code.push_back(std::make_shared<GivenCode>("key", "digest"));
    EXPECT_EQ(roster.note_fork(fork, start + 2s), nullptr);
    ASSERT_NE(roster.note_fork(fork, start + 500ms), nullptr);
    EXPECT_TRUE(roster.find(fork.child)->holds_code());
    EXPECT_THAT(parent.given_code.front()->sharers, ElementsAre(testing::Key(fork.child)));
    roster.erase(fork.child);
    EXPECT_THAT(parent.given_code.front()->sharers, IsEmpty());
}

TEST(GivenCode, ATrialIsTheFirstSuspectOnlyWhileItLasts) {
    GivenCode given("key", "digest");
    given.note({.section = "lost", .range = {100, 200}, .on_trial = true});
    given.note({.section = "won", .range = {200, 300}});
    EXPECT_EQ(given.newest()->section, "lost");
    const unsigned revision = given.revision();
    given.end_trial("lost");
    EXPECT_EQ(given.newest()->section, "won");
    EXPECT_EQ(given.at(150)->section, "lost");
    EXPECT_NE(given.revision(), revision);
}

TEST(Terms, StayAsTheStoreHasThemAndIgnoreWhatLeavesTheCodeAlone) {
    EXPECT_EQ(terms_of({.uid = 1000}, {}), "1000 0 0 0 true false ;");
    EXPECT_EQ(terms_of({.uid = 1000}, {.priority = 5, .max_slowdown = 0.5}), terms_of({.uid = 1000}, {}));
    EXPECT_NE(terms_of({.uid = 1000}, {.exclude = {"f"}}), terms_of({.uid = 1000}, {}));
}

} // namespace
} // namespace halo
