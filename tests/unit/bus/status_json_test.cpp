#include "base/error.hpp"
#include "bus/status_json.hpp"
#include "tests/unit/bus/manual.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace halo::bus {
namespace {

using testing::HasSubstr;

TEST(StatusJson, StoriesAndReportsAreDocumentedAndSurviveARoundTrip) {
    const TrialRecord trial{1, {"audit", "the original", 6, 0.5}, "lost", 0.25, 0.75, 2};
    const std::string story = story_to_json({.low = 1.5,
                                             .trials = {trial},
                                             .notes = {{Note::Kind::Lockstep, "f", "f.c", 3, "", {-4}, 0.5}},
                                             .effects = {{"jam", 2, 0, "measured", 2, 1, 3}}});
    const std::string report =
        report_to_json({.window = 9,
                        .programs = {{1, "/app", 2, {1, 2, 3, 4, 5}, {{-1, "f", Reach::Library, 4}}}},
                        .timelines = {{"id", {trial}}},
                        .ledger = {{1, 2, 3, 4}}});
    EXPECT_EQ(story_to_json(story_from_json(story)), story);
    EXPECT_EQ(report_to_json(report_from_json(report)), report);
    EXPECT_THAT(story + report, AllOf(HasSubstr(R"("kind":"lockstep")"), HasSubstr(R"("library":4.0)")));
    EXPECT_THAT(all_of(manual(), R"(`(\w+)`)"),
                testing::IsSupersetOf(all_of(story + report, R"re("(\w+)":)re")));
}

TEST(StatusJson, HasTheDocumentedFieldsAndSurvivesARoundTrip) {
    const Status status{
        .pid = 412,
        .paused = true,
        .reverted = true,
        .started = 1,
        .budget_cpu = 0.5,
        .budget_memory = 2,
        .memory = 3,
        .cpu_percent = 4,
        .backing_off = "pressure",
        .policies = {"a.toml"},
        .config_errors = {"b.toml"},
        .store_trouble = "full",
        .cpu_seconds = 3.25,
        .saved_seconds = 9,
        .lost_seconds = 1,
        .processes = {{977, 33, "/app", 98, "tuning", {}, "a.toml", "a.service", 1, "web", "shop"}},
        .sections = {{"id",
                      33,
                      "/app",
                      "handle",
                      "tuned",
                      "why",
                      1.5,
                      17,
                      80,
                      4,
                      "polly=1",
                      true,
                      {"libz.so.1"},
                      TrialStatus{"audit", "the original", 6, 0.5},
                      7,
                      true,
                      "jam=4",
                      {"jam=2"},
                      "shop"}},
        .quarantined = {{33, "/app", "id", "handle", "polly=1", "SIGSEGV", 5}},
        .fleet = FleetStatus{"db", "down", 7, 8, "abc", 3, 4, "slow"},
        .partial = true,
        .gains = {{"key", 33, "/app", 98, 1.5, 1.25, 1.75, 2, 3, "compiling", 60, "shop"}},
        .compiler_crashes = 2};
    const std::string json = status_to_json(status);
    EXPECT_EQ(
        json,
        R"({"daemon":{"backing_off":"pressure","budget_cpu":0.5,"budget_memory":2,)"
        R"("compiler_crashes":2,"config_errors":["b.toml"],)"
        R"("cpu_percent":4.0,"cpu_seconds":3.25,"fleet":{"dropped":8,"job_trouble":"slow",)"
        R"("jobs_sent":4,"jobs_served":3,"key":"abc","queued":7,"server":"db",)"
        R"("trouble":"down"},"lost_seconds":1.0,"memory":3,"partial":true,"paused":true,)"
        R"("pid":412,"policies":["a.toml"],"reverted":true,"saved_seconds":9.0,"started":1,)"
        R"("store_trouble":"full"},"ended":[],"gains":[{"activity":"compiling",)"
        R"("container_image":"shop","cpu_percent":98.0,)"
        R"("exe":"/app","high":1.75,"id":"key","low":1.25,"payback_seconds":60.0,"saved_seconds":3.0,)"
        R"("speedup":1.5,"spent_seconds":2.0,"uid":33}],)"
        R"("processes":[{"container":"web","container_image":"shop",)"
        R"("cpu_percent":98.0,"exe":"/app","pid":977,"policy":"a.toml","reason":null,)"
        R"("speedup":1.0,"state":"tuning","uid":33,"unit":"a.service"}],"quarantined":[{"configuration":"polly=1",)"
        R"("exe":"/app","root":"handle","section":"id","signal":"SIGSEGV","time":5,"uid":33}],"sections":[{)"
        R"("banned":["jam=2"],"configuration":"polly=1","container_image":"shop",)"
        R"("cpu_percent":80.0,"exe":"/app","functions":4,"id":"id",)"
        R"("image":true,"libraries":["libz.so.1"],"new_code_seconds":7.0,"pinned":"jam=4",)"
        R"("race":{"challenger":"the original","pairs":6,"purpose":"audit","ratio":0.5},)"
        R"("reason":"why","root":"handle","speedup":1.5,"stalled":true,"state":"tuned","trials":17,"uid":33}],)"
        R"("version":1})");
    EXPECT_THAT(all_of(manual(), R"(`(\w+)`)"), testing::IsSupersetOf(all_of(json, R"re("(\w+)":)re")));
    EXPECT_EQ(status_to_json(status_from_json(json)), json);
    EXPECT_EQ(status_from_json(status_to_json({.sections = {{.speedup = NAN}}})).sections.at(0).speedup, 1);
    EXPECT_THROW(status_from_json("{}"), Error);
}

} // namespace
} // namespace halo::bus
