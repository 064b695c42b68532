#include "base/error.hpp"
#include "haloctl/arguments.hpp"
#include "haloctl/view.hpp"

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
          Words{"--state", ""}, Words{"--json", "pause"}})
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
                  {977, 0, "/bin/app", 98, "tuned", {}, "app.toml", "app.service"}},
    .sections = {{"0123456789ab", 0, "/bin/app", "handle(int)", "tuned", {}, 1.42, 17, 80, 4, "polly=1"}},
    .quarantined = {{0, "/bin/it's; bad", "fedcba987654", "parse", "unroll=4", "SIGSEGV", 86'460}}};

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

Quarantined
  USER  PROGRAM
  root  /bin/it's; bad
        ├─ died of SIGSEGV on Fri 1970-01-02 00:01:00 UTC with new code for parse (section fedcba98: unroll=4)
        └─ it keeps its original code until you run: haloctl forget '/bin/it'\''s; bad'

Processes
  PID  USER  CPU  STATE  PROGRAM
  977  root  98%  tuned  /bin/app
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
    EXPECT_THAT(text,
                HasSubstr("1000  root  55%  tuned  /bin/app0 (10 processes: 1000, 900, 800 and 7 more)"));
    EXPECT_THAT(text, AllOf(HasSubstr("/bin/app1 (9 processes"), HasSubstr("it was reverted")));
}

TEST(View, SummaryGivesSpeedUpsAndReasons) {
    EXPECT_THAT(summary_lines(sample), ElementsAre("app: handle(int): 1.42x, tuned after 17 trials",
                                                   HasSubstr("not built with halo-cc"),
                                                   HasSubstr("died of SIGSEGV"), HasSubstr("+6.5 s net")));
    EXPECT_THAT(summary_lines({}), ElementsAre(HasSubstr("nothing was tuned")));
}

} // namespace
} // namespace halo
