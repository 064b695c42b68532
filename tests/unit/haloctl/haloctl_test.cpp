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
    for (const Words& words : {Words{"run"}, Words{"run", "--"}, Words{"run", "--sett", "--", "true"},
                               Words{"stats"}, Words{"forget"}, Words{"pause", "resume"},
                               Words{"revert", "1", "2"}, Words{"revert", "--", "1"}, Words{"--state", ""}})
        EXPECT_THROW(parse_arguments(words), Error) << testing::PrintToString(words);
}

const Status sample{
    .pid = 412,
    .budget_cpu = 0.1,
    .cpu_seconds = 3,
    .saved_seconds = 10,
    .lost_seconds = 0.5,
    .processes = {{7, 0, "/bin/\x1b[2J\n", 5, "untouched", "not built with halo-cc", {}},
                  {977, 0, "/bin/app", 98, "tuned", {}, "app.toml"}},
    .sections = {{"0123456789ab", 0, "/bin/app", "handle(int)", "tuned", {}, 1.42, 17, 80, 4, "polly=1"}}};

TEST(View, StatusIsAlignedAndPrintable) {
    EXPECT_EQ(status_text(sample, false), R"(● halod - run-time optimizer
     Active: running
   Main PID: 412
     Budget: 10% of one core
        CPU: +6.5 s net (10.0 s saved, 3.0 s spent, 0.5 s lost in trials)

Processes
  PID  USER  CPU  STATE      PROGRAM
  977  root  98%  tuned      /bin/app
       └─ policy: app.toml
    7  root   5%  untouched  /bin/\x1b[2J\n
       └─ not built with halo-cc

Sections of /bin/app (root)
  ID        CPU  STATE  SPEED-UP  TRIALS  ROOT
  01234567  80%  tuned     1.42x      17  handle(int) and 3 more
            └─ winner: polly=1
)");
    EXPECT_THAT(status_text(sample, true), AllOf(HasSubstr("\x1b[32m"), Not(HasSubstr("\x1b[2J"))));
}

TEST(View, SummaryGivesSpeedUpsAndReasons) {
    EXPECT_THAT(summary_lines(sample),
                ElementsAre("app: handle(int): 1.42x, tuned after 17 trials",
                            HasSubstr("not built with halo-cc"), HasSubstr("+6.5 s net")));
    EXPECT_THAT(summary_lines({}), ElementsAre(HasSubstr("nothing was tuned")));
}

} // namespace
} // namespace halo
