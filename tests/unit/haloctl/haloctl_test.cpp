#include "base/error.hpp"
#include "haloctl/html/report_page.hpp"
#include "haloctl/run/convergence.hpp"
#include "haloctl/show/metrics.hpp"
#include "haloctl/show/story_view.hpp"
#include "haloctl/show/top_view.hpp"
#include "haloctl/show/view.hpp"
#include "haloctl/text/arguments.hpp"
#include "report/ledger.hpp"

#include <gmock/gmock.h>

namespace halo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

TEST(Arguments, StateStandsBeforeOrAfterTheVerb) {
    for (const Words& words : {Words{"--state", "/s", "status", "--json"},
                               Words{"status", "--json", "--state=/s"}, Words{"--json", "--state", "/s"}}) {
        const Arguments arguments = *parse_arguments(words);
        EXPECT_EQ(arguments.verb, "status");
        EXPECT_EQ(arguments.state, "/s");
        EXPECT_TRUE(arguments.json);
    }
}

TEST(Arguments, TheCommandPassesUnchanged) {
    const Words command{"status", "[a,b]", "", "--state", "x", "--help", "--", "-v"};
    for (Words words :
         {Words{"run", "--set", "tune.exclude=[a,b]", "--"}, Words{"run", "--set=tune.exclude=[a,b]"}}) {
        words.insert(words.end(), command.begin(), command.end());
        const Arguments arguments = *parse_arguments(words);
        EXPECT_EQ(arguments.operands, command);
        EXPECT_THAT(arguments.overrides, ElementsAre("tune.exclude=[a,b]"));
        EXPECT_FALSE(arguments.state);
    }
}

TEST(Arguments, WrongOnesAreRefused) {
    for (const Words& words :
         {Words{"run"}, Words{"run", "--"}, Words{"run", "--sett", "--", "true"}, Words{"stats"},
          Words{"forget"}, Words{"pause", "resume"}, Words{"revert", "1", "2"}, Words{"revert", "--", "1"},
          Words{"--state", ""}, Words{"--json", "pause"}, Words{"tune"},
          Words{"tune", "--max-runs=0", "--", "true"}, Words{"top", "-d", "nan"}, Words{"top", "-n", "-1"}})
        EXPECT_THROW(parse_arguments(words), Error) << testing::PrintToString(words);
}

const Status sample{
    .pid = 412,
    .started = 86'400,
    .budget_cpu = 0.1,
    .budget_memory = 1 << 30,
    .memory = 30 << 20,
    .cpu_percent = 4.2,
    .backing_off = "memory pressure is 20%",
    .policies = {"app.toml"},
    .config_errors = {"bad.toml:1: \x1b[2J"},
    .cpu_seconds = 3,
    .saved_seconds = 10,
    .lost_seconds = 0.5,
    .processes = {{7, 0, "/bin/\x1b[2J\n", 5, "untouched", "not built with halo-cc", {}},
                  {977, 0, "/bin/app", 98, "tuned", {}, "app.toml", "app.service", 1.34}},
    .sections = {{"0123456789ab", 0, "/bin/app", "handle(int)", "tuned", {}, 1.42, 17, 80, 4, "polly=1"}},
    .quarantined = {{0, "/bin/it's; bad", "fedcba987654", "parse", "unroll=4", "SIGSEGV", 86'460}},
    .gains = {{"a1", 0, "/bin/app", 98, 1.34, 1.31, 1.37, 2.5, 10, "", 0},
              {"b2", 0, "/bin/db", 40, 1, {}, {}, 1, 0, "profiling \x1b[2J", 200}}};

TEST(View, StatusIsAlignedAndPrintable) {
    setenv("TZ", "UTC", 1);
    tzset();
    EXPECT_EQ(status_text(sample, 90'120, false), R"text(● halod - run-time optimizer
     Active: running since Fri 1970-01-02 00:00:00 UTC; 1h 2min ago
Backing off: memory pressure is 20%
   Main PID: 412
     Memory: 30.0M (budget: 1.0G)
        CPU: 4.2% of one core (budget: 10%)
     Ledger: +6.5 s net (10.0 s saved, 3.0 s spent, 0.5 s lost in trials)
   Policies: app.toml
    Refused: bad.toml:1: \x1b[2J

Programs
  SPEED-UP               SAVED  SPENT  USER  PROGRAM
  1.34x (1.31 to 1.37)  10.0 s  2.5 s  root  /bin/app
                        └─ has earned back its cost
  no gain                0.0 s  1.0 s  root  /bin/db
                        └─ profiling \x1b[2J; likely to earn back its cost in 3min 20s

Quarantined
  USER  PROGRAM
  root  /bin/it's; bad
        ├─ died of SIGSEGV on Fri 1970-01-02 00:01:00 UTC with new code for parse (section fedcba98: unroll=4)
        └─ it keeps its original code until you run: haloctl forget '/bin/it'\''s; bad'

Processes
  PID  USER  CPU  STATE  SPEED-UP  PROGRAM
  977  root  98%  tuned     1.34x  /bin/app
       └─ unit: app.service; policy: app.toml

Sections
  ID        CPU  STATE  SPEED-UP  TRIALS  ROOT
  /bin/app (root)
  01234567  80%  tuned     1.42x      17  handle(int) and 3 more
            └─ winner: polly=1

Not tuned
  PID  USER  CPU  STATE      PROGRAM
    7  root   5%  untouched  /bin/\x1b[2J\n
       └─ not built with halo-cc
)text");
    EXPECT_THAT(status_text(sample, 0, true), AllOf(HasSubstr("\x1b[32m"), Not(HasSubstr("\x1b[2J"))));
}

TEST(View, TheFleetIsYellowInTrouble) {
    Status status{.fleet = FleetStatus{"db"}};
    EXPECT_THAT(status_text(status, 0, true), HasSubstr("Fleet: db\n"));
    status.fleet = {"db", "it is down\x1b[2J", 3, 1};
    EXPECT_THAT(
        status_text(status, 0, true),
        HasSubstr("Fleet: \x1b[33mdb: it is down\\x1b[2J; 3 results queued; 1 dropped from the full queue"));
}

TEST(View, LikeProcessesShareARow) {
    Status status;
    for (pid_t pid = 1; pid <= 1000; ++pid)
        status.processes.push_back({pid,
                                    0,
                                    fmt::format("/bin/app{}", pid % 100),
                                    pid / 100.0,
                                    "tuned",
                                    {},
                                    "all.toml",
                                    fmt::format("app@{}.service", pid)});
    status.processes.front().reason = "it was reverted";
    const std::string text = status_text(status, 0, false);
    EXPECT_LT(std::ranges::count(text, '\n'), 220);
    EXPECT_THAT(
        text,
        HasSubstr("1000  root  55%  tuned     1.00x  /bin/app0 (10 processes: 1000, 900, 800 and 7 more)"));
    EXPECT_THAT(text, AllOf(HasSubstr("/bin/app1 (9 processes"), HasSubstr("it was reverted")));
}

TEST(View, SummaryGivesSpeedUpsAndReasons) {
    EXPECT_THAT(summary_lines(sample), ElementsAre("app: 1.34x (1.31 to 1.37) as a whole",
                                                   "app: handle(int): 1.42x, tuned after 17 trials",
                                                   HasSubstr("not built with halo-cc"),
                                                   HasSubstr("died of SIGSEGV"), HasSubstr("+6.5 s net")));
    EXPECT_THAT(summary_lines({}), ElementsAre(HasSubstr("nothing was tuned")));
}

TEST(Metrics, LabelsAreBoundedAndQuoted) {
    Status status;
    for (int number = 0; number < 1000; ++number)
        status.sections.push_back(
            {std::to_string(number), 0, "/é\"\\\n\xff", std::string(4000, 'x'), "tuned"});
    const std::string text = metrics_text(status);
    EXPECT_THAT(text, HasSubstr(R"(halo_section_speedup_ratio{exe="/é\"\\\\n\\xff",root=")" +
                                std::string(200, 'x') + "...\",section=\"99\"} 1\n"));
    EXPECT_THAT(text,
                AllOf(Not(HasSubstr("section=\"100\"")), HasSubstr("halo_sections{state=\"tuned\"} 1000\n")));
}

std::string frame(TopView& view, const Status& status, std::size_t height) {
    std::string text;
    for (const Line& line : view.lines(status, 90'120, height))
        text += line.text + '\n';
    return text;
}

TEST(Top, ShowsTheBudgetTheTrialAndBothLists) {
    Status status = sample;
    status.sections.front().trial = {"challenge", "hoist=1", 12, 1.04};
    TopView view;
    EXPECT_EQ(frame(view, status, 24), R"text(halod - up 1h 2min, 2 processes, 1 section
   Gain: app 1.34x (1.31 to 1.37); has earned back its cost
   Gain: db no gain; profiling \x1b[2J; likely to earn back its cost in 3min 20s
 Budget: CPU 4.2% of 10%, memory 30.0M of 1.0G
 Ledger: +6.5 s net (10.0 s saved, 3.0 s spent, 0.5 s lost in trials)
Waiting: memory pressure is 20%
Trial: 01234567 challenge: 1.04x after 12 pairs for hoist=1
By CPU. Sort: P CPU, N PID, S speed-up, T trials, A name, R reverse; q quits

  ID        USER  %CPU  STATE  SPEED-UP  TRIALS  SECTION
  01234567  root  80.0  tuned     1.42x      17  handle(int) in app

  PID  USER  %CPU  STATE      SPEED-UP  PROGRAM
  977  root  98.0  tuned         1.34x  app
    7  root   5.0  untouched     1.00x  \x1b[2J\n: not built with halo-cc
)text");
}

TEST(Top, SortsScrollsAndFitsAnyHeight) {
    Status status;
    for (unsigned number = 0; number < 50; ++number)
        status.sections.push_back({.id = fmt::format("id{:02}", number),
                                   .speedup = 1.0 + (number == 20),
                                   .trials = number == 30,
                                   .cpu_percent = 1.0 * number});
    TopView view;
    for (const auto& [key, first] :
         {std::pair{'P', "id49"}, {'S', "id20"}, {'>', "id30"}, {'N', "id00"}, {'R', "id49"}}) {
        view.press(key);
        EXPECT_THAT(frame(view, status, 12), HasSubstr(fmt::format("SECTION\n  {}", first)));
    }
    view.scrolled = 1000;
    EXPECT_THAT(frame(view, status, 12), HasSubstr("id00"));
    for (std::size_t height = 0; height < 50; ++height)
        EXPECT_EQ(view.lines(status, 0, height).size(), height);
}

TEST(Show, FindsASectionOrItsNearMatches) {
    const Status status{.sections = {{.id = "add0", .exe = "/a", .root = "Router::dispatch"},
                                     {.id = "ab12", .exe = "/b", .root = "add"},
                                     {.id = "ab34", .exe = "/b", .root = "parse"}}};
    for (const auto& [word, id] :
         {std::pair{"add", "ab12"}, {"ad", "add0"}, {"dispatch", "add0"}, {"ab34", "ab34"}})
        EXPECT_EQ(find_section(status, word), id);
    for (const auto& [word, error] :
         {std::pair{"ab", "2 sections; give the ID of one: ab12 (add in b), ab34"},
          {"Dispach", "did you mean add0 (Router::dispatch in a)?"},
          {"zzz", "there are add0"},
          {"", "there are add0"}})
        EXPECT_THAT([&] { find_section(status, word); }, testing::ThrowsMessage<Error>(HasSubstr(error)));
}

TEST(Show, SaysWhyInPlainWords) {
    setenv("TZ", "UTC", 1);
    tzset();
    const SectionStory story{
        .section = sample.sections.front(),
        .low = 1.4,
        .high = 1.45,
        .trials = {{60, {"challenge", "polly=1", 30, 1.42}, "won", 1.4, 1.45, 1.42}},
        .notes = {{Note::Kind::Function, "handle\x1b[2J", "/src/a.c", 3, "", {}, 1},
                  {Note::Kind::Constant, "handle", "/src/a.c", 5, "global size", {8, 16}, 0.9}},
        .effects = {{"profile", 1, 0, "measured", 1.01, 0.99, 1.03},
                    {"native", 1, 0, "same"},
                    {"polly", 1, 0, "measured", 1.3, 1.25, 1.35}}};
    EXPECT_EQ(story_text(story, false), R"text(● 0123456789ab - handle(int)
    Program: /bin/app (root)
      State: tuned
        CPU: 80% of one core
   Speed-up: 1.42x (90% interval: 1.40 to 1.45)
     Winner: polly=1

Why it is faster
   GAIN  90% INTERVAL  OVER THE WINNER WITHOUT IT
  1.30x  1.25 to 1.35  from rescheduling and tiling loop nests with Polly (polly=1, against 0)
  No clear effect: profile=1
  Same code without: native=1

What the compiler did
  WORK  CHANGE
   90%  took global size to be 8 or 16, in handle at a.c:5

Functions
  WORK  FUNCTION
  100%  handle\x1b[2J  /src/a.c:3

Trials, each against the code that was in
  TIME             RESULT  SPEED  90% INTERVAL  PAIRS  SPEED-UP  CHALLENGER
  Jan 01 00:01:00  won     1.42x  1.40 to 1.45     30     1.42x  polly=1
  and 16 that are no longer kept
)text");
}

TEST(Report, EveryNameStaysTextAndTheFullestPageIsSmall) {
    const std::string awkward = "<img>\"'\x1b" + std::string(1000, 'x');
    Report report{.ledger = {{0, 0, 0, 0}, {1e6, 9e5, 3e4, 1e3}}};
    for (std::size_t program = 0; program < Report::most_programs; ++program) {
        const std::string name = awkward + std::to_string(program);
        report.status.processes.push_back({.exe = name, .reason = awkward});
        report.status.sections.push_back({name, 0, name, awkward, awkward, {}, 2, 0, 0, 0, awkward});
        report.programs.push_back({0,
                                   name,
                                   5,
                                   {9, 8, 7, 6, 5},
                                   std::vector<Flame>(Report::most_flames / Report::most_programs,
                                                      {-1, awkward, Reach::Tuned, 1})});
        if (program < Report::most_timelines)
            report.timelines.push_back(
                {name, std::vector<TrialRecord>(120, {1, {"challenge", awkward}, "lost"})});
    }
    report.programs.front().flames = {{-1, "_ZN6Router5routeEi", Reach::Tuned, 2},
                                      {0, "_Z5innerv", Reach::Tuned, 1}};
    const std::string page = report_page(report, awkward);
    for (const char* raw : {"<img", "\"'\\x1b", "\x1b"})
        EXPECT_EQ(page.find(raw), page.npos) << raw;
    EXPECT_NE(
        page.find(
            R"(>Router::route</p><div class="calls"><div style="width:50.000%"><p class="tuned" data-s="1.00">inner<)"),
        page.npos);
    EXPECT_LT(page.size(), 5'000'000);
    EXPECT_THAT(report_page({}, ""), AllOf(HasSubstr("nothing has been tuned"), Not(HasSubstr("nan"))));
}

TEST(Report, TheLedgerCoversALongLifeInFewEntries) {
    Ledger ledger;
    for (int second = 0; second < 100'000; ++second)
        if (const Time now(second * 1s); ledger.is_due(now))
            ledger.add({.time = 1.0 * second}, now);
    EXPECT_THAT(ledger.entries().size(), testing::AllOf(testing::Gt(128), testing::Le(256)));
    EXPECT_EQ(ledger.entries().front().time, 0);
    EXPECT_GT(ledger.entries().back().time, 99'000);
}

TEST(Convergence, FollowsOnlyTheJobAndWaitsForFurtherSections) {
    Status status = sample;
    status.sections.push_back({.exe = "/bin/another", .state = "tuning"});
    const auto is_own = [](pid_t pid) { return pid == 977; };
    Convergence convergence{Time()};
    convergence.see(status, is_own, Time(1s));
    EXPECT_FALSE(convergence.is_over());
    status.processes.clear();
    convergence.see(status, is_own, Time(4s));
    EXPECT_TRUE(convergence.is_over());
    convergence.see(status, nullptr, Time(5s));
    EXPECT_FALSE(convergence.is_over());
}

TEST(Convergence, SaysWhyThereIsNothingToTune) {
    Convergence convergence{Time()};
    convergence.see(sample, [](pid_t pid) { return pid == 7; }, Time(6s));
    EXPECT_TRUE(convergence.is_over());
    convergence.ran(5ms);
    EXPECT_THAT(convergence.why_nothing(), HasSubstr("a run takes 5 ms, and one under about 15 ms"));
    convergence.ran(1s);
    EXPECT_THAT(convergence.why_nothing(), HasSubstr("not built with halo-cc"));
}

} // namespace
} // namespace halo
