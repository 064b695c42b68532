#include "report/process_report.hpp"
#include "report/section_report.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

namespace halo {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

constexpr Time start(100s);

class SectionReports : public testing::Test {
protected:
    static std::filesystem::path fresh_directory() {
        std::string name = testing::TempDir() + "halo-report.XXXXXX";
        return mkdtemp(name.data());
    }
    void TearDown() override { std::filesystem::remove_all(directory); }

    std::filesystem::path directory = fresh_directory();
    Store store{directory};
    Events events;
    SectionReport report{{.key = {"program", 64}, .exe = "/bin/app", .root = "work"}, store, events};
};

TEST_F(SectionReports, EachPhaseHasItsWordAndReason) {
    const auto told = [&](const SectionState& state) {
        const SectionStatus status = report.status(state);
        return status.state + (status.reason ? ": " + *status.reason : "");
    };
    EXPECT_EQ(told({.phase = Phase::Instrumenting, .is_warm = true}), "profiling");
    EXPECT_EQ(told({.phase = Phase::Counting, .winner = "code", .is_warm = true}), "profiling");
    EXPECT_EQ(told({.phase = Phase::Counting}), "original: it is no longer hot");
    EXPECT_EQ(told({.phase = Phase::Searching, .winner = "code", .is_warm = true}), "tuning");
    EXPECT_EQ(told({.phase = Phase::Searching, .winner = "code"}), "tuned");
    EXPECT_EQ(told({.phase = Phase::Settled, .refusal = why_none_won({})}),
              "original: no new version was faster");
    EXPECT_EQ(told({.phase = Phase::Declined, .refusal = "why", .is_warm = true}), "declined: why");
    EXPECT_EQ(told({.phase = Phase::Declined, .refusal = "why", .winner = "code"}), "tuned: why");
}

TEST_F(SectionReports, AChangeOfCodeIsToldOnceForAllProcesses) {
    const SectionState tuned{.phase = Phase::Settled, .winner = "code"};
    report.installed(1, {});
    EXPECT_FALSE(events.has_changes());
    report.installed(1, tuned);
    EXPECT_EQ(events.take_changes().at(0).kind, Change::Kind::Swapped);
    report.installed(2, tuned);
    report.taken_from(1, "a test", false, tuned);
    report.taken_from(2, "a test", true, tuned);
    const std::vector<Change> changes = events.take_changes();
    ASSERT_THAT(changes, SizeIs(1));
    EXPECT_EQ(changes[0].kind, Change::Kind::Reverted);
    report.inherited("code");
    report.installed(3, tuned);
    EXPECT_FALSE(events.has_changes());
}

TEST_F(SectionReports, OnlyWhatTheCheckHasMeasuredCountsAsSavedAndItOutlastsARestart) {
    using Seen = SectionReport::Seen;
    const SectionState tuned{.winner = "code", .speedup = 9};
    store.save({.key = report.names().key});
    report.books().follow("code");
    for (int round = 0; round < 100; ++round)
        for (const Seen seen : {Seen::Winner, Seen::Experiment, Seen::Nothing, Seen::Nothing})
            report.sampled(seen, 10ms, true);
    EXPECT_EQ(events.saved(), 0s);
    EXPECT_FALSE(report.contribution(tuned).margin);
    for (int pair = 0; pair < 10; ++pair)
        report.books().checked(0.03, 0.01);
    EXPECT_NEAR(events.saved().count(), 2, 1e-9);
    EXPECT_NEAR(report.contribution(tuned).saving, 1, 0.01);

    report.books().save();
    const SectionReport later(report.names(), store, events);
    EXPECT_NEAR(later.speedup(tuned), 3, 1e-9);
    EXPECT_NEAR(later.contribution(tuned).saved.count(), 2, 1e-9);
}

TEST(Gains, AddUpAProgramsModulesAndSayWhenItWillHavePaid) {
    Gains gains;
    gains.add({"a", 0, "/app", 2}, {.saving = 0.2, .margin = 0.02, .spent = 70s, .saved = 10s});
    gains.add({"b", 0, "/app", 2}, {.saving = 0.1, .margin = 0.01, .activity = "nothing wins"});
    gains.add({"c", 0, "/new", 1},
              {.likely_saving = 0.1, .to_spend = 10s, .activity = "compiling", .is_at_work = true});
    const std::vector<ProgramGain> all = gains.list({.budget_cpu = 0.1, .backing_off = "memory is short"});
    EXPECT_NEAR(all.at(0).low.value(), 1.27, 1e-9);
    EXPECT_NEAR(all[0].payback_seconds.value(), 100, 1e-9);
    EXPECT_EQ(all[0].activity, "");
    EXPECT_FALSE(all.at(1).low);
    EXPECT_NEAR(all[1].payback_seconds.value(), 100 + 100, 1e-9);
    EXPECT_EQ(all[1].activity, "compiling, but memory is short");
}

TEST(ProcessReports, SumUpTheModules) {
    Process process(getpid(), start);
    process.facts.exe = "/bin/app";
    process.looks = 1;
    EXPECT_EQ(status_of(process, {}), std::nullopt);

    const auto told = [&](const std::vector<ModuleState>& modules) {
        const ProcessStatus status = status_of(process, modules).value();
        return status.state + (status.reason ? ": " + *status.reason : "");
    };
    const ModuleState tuned{.has_section = true, .runs_winner = true};
    EXPECT_EQ(told({ModuleState()}), "profiling");
    EXPECT_EQ(told({{.reason = "why"}}), "untouched: why");
    EXPECT_EQ(told({{.reason = "why"}, tuned}), "tuned");
    EXPECT_EQ(told({{.has_section = true, .at_work = true}, tuned}), "tuning");
    EXPECT_EQ(told({{.has_section = true}}), "untouched: no new version was faster");
}

TEST(EndedProcesses, KeepTheLatestRefusalOfEachProgramForAWhile) {
    EndedProcesses ended;
    ended.add({.exe = "/bin/unmatched", .reason = "no policy"}, start);
    ended.add({.pid = 1, .exe = "/bin/app", .reason = "why", .policy = "p"}, start);
    ended.add({.pid = 2, .exe = "/bin/app", .reason = "why", .policy = "p"}, start);
    ASSERT_THAT(ended.list(), SizeIs(1));
    EXPECT_EQ(ended.list()[0].pid, 2);
    ended.add({.pid = 3, .exe = "/bin/app", .policy = "p"}, start);
    EXPECT_THAT(ended.list(), IsEmpty());

    for (uid_t uid = 0; uid < 100; ++uid)
        ended.add({.uid = uid, .reason = "why", .policy = "p"}, start);
    EXPECT_THAT(ended.list(), SizeIs(EndedProcesses::most_kept));
    ended.trim(start + EndedProcesses::kept_for + 1s);
    EXPECT_THAT(ended.list(), IsEmpty());
}

} // namespace
} // namespace halo
