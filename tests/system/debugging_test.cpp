// Real gdb and perf, and Halo's own sampler, on tuned code.

#include "base/descriptor.hpp"
#include "bus/status_json.hpp"
#include "tests/system/fixture.hpp"

#include <csignal>

namespace halo {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr char gdb[] = "gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set width 0'";
constexpr char stop_in_new_code[] = "-ex 'break witness' -ex continue -ex backtrace";

class Debugging : public SystemTest {
protected:
    void build_stack(const std::string& flags) {
        build(fmt::format(
            R"($CC -O2 {} "$P/stack/work.c" "$P/stack/middle.c" "$P/stack/plain_main.c" $SUBJECT -o app)",
            flags));
    }

    /// The line of a file in stack/ that ends with "// in FUNCTION".
    std::string line_of(const std::string& function) {
        return sh(fmt::format(R"(cd "$P/stack"; grep -n '// in {}$' *.c | cut -d: -f1,2)", function));
    }

    /// The functions in the last backtrace, innermost first.
    std::string frames_in(const std::string& file) {
        return sh(fmt::format(
            R"(tac {} | sed '/^#0 /q' | tac | sed -nE 's/^#[0-9]+ +(0x[0-9a-f]+ in )?([^ ]+) .*/\2/p' | xargs)",
            file));
    }

    /// That the caller of witness() is new code, by the process's map.
    void expect_new_code_in(const std::string& file, const std::string& maps) {
        const std::uint64_t caller =
            std::stoull(sh(fmt::format("awk '/^#1 / {{print $2}}' {} | tail -1", file)), nullptr, 16);
        const std::uint64_t arena =
            std::stoull(sh(fmt::format("grep r-xs.*halo-arena {}", maps)), nullptr, 16);
        EXPECT_LT(caller - arena, 1 << 20);
    }
};

TEST_F(Debugging, GdbGivesLinesLiveAndFromCores) {
    build_stack("-g");
    // The names that gdb needs are in the separate file too.
    sh("objcopy --only-keep-debug app app.debug; strip app; objcopy --add-gnu-debuglink=app.debug app");
    start("prlimit --core=unlimited ./app");
    wait_for_new_code();
    wait_for("a stop in a trial", [&] {
        sh(fmt::format("{} -p {} {} > live 2>&1", gdb, pid(), stop_in_new_code));
        return frames_in("live").ends_with(" work halo_harness serve_each serve_with main\n");
    });
    wait_for_winner();
    sh(fmt::format("cat /proc/{0}/maps > maps; {1} -p {0} {2} -ex 'gcore taken' -ex delete "
                   "-ex 'handle SIGABRT nostop' -ex 'signal SIGABRT' > live 2>&1",
                   pid(), gdb, stop_in_new_code));
    EXPECT_EQ(finish(), 128 + SIGABRT);

    const auto expect_lines = [&](const std::string& file) {
        SCOPED_TRACE(read(file));
        expect_new_code_in(file, "maps");
        EXPECT_EQ(frames_in(file), "witness churn inner middle work serve_each serve_with main\n");
        for (const char* function : {"inner", "middle", "work"})
            EXPECT_THAT(read(file),
                        ContainsRegex(fmt::format(" {} \\(\\) at [^\n]*/{}", function, line_of(function))));
        EXPECT_THAT(read(file), Not(HasSubstr("in-memory")));
    };
    expect_lines("live");
    sh(fmt::format("{} app taken -ex backtrace > from-gcore 2>&1", gdb));
    expect_lines("from-gcore");

    if (read_file("/proc/sys/kernel/core_pattern") != "core\n")
        GTEST_SKIP() << "this kernel puts its core files elsewhere";
    sh(fmt::format("{} app core* -ex backtrace > from-core 2>&1", gdb));
    expect_lines("from-core");
}

// gdb is there first, so it learns of the code only if it is told. The second run has its winner from the
// store.
TEST_F(Debugging, GdbNamesALibrarysCodeBesideAnotherJit) {
    build(R"($CC -O2 -fPIC -shared "$P/stack/work.c" "$P/stack/middle.c" -o libstack.so
             $CC -O2 "$P/stack/jit_main.c" $SUBJECT -L. -lstack -Wl,-rpath,. -o app)");
    expect_tuned();
    start(fmt::format("{} -return-child-result -ex run {} -ex delete -ex continue ./app", gdb,
                      stop_in_new_code));
    wait_for_winner();
    sh(fmt::format("cat /proc/{}/maps > maps", pid()));
    kill(pid(), SIGINT);
    wait_for("a backtrace", [&] { return log().find(" in main ") != std::string::npos; });
    expect_new_code_in("log", "maps");
    EXPECT_EQ(frames_in("log"), "witness inner middle work serve_each serve_with main\n");
    EXPECT_EQ(finish(), 0);
}

TEST_F(Debugging, PerfAndGdbNameWhatAChildInherits) {
    build_stack("-DFORKS");
    // Only these commands see the link.
    sh(R"(mkdir debug; ln -s "$PWD/symbols" debug/memfd:halo-arena
          mkdir -p /usr/lib/debug; echo 'mount --bind debug /usr/lib/debug && exec "$@"' > with-link)");
    start("./app", "", "unshare -m sh with-link haloctl");
    wait_for_winner();
    const pid_t parent = pid();
    enter_phase(1);
    ASSERT_NE(pid(), parent);
    sh(fmt::format("perf record --no-buildid-cache -e cpu-clock -p {} sleep 0.3", pid()));
    wait_for("a second arena",
             [&] { return sh(fmt::format("grep -c r-xs.*halo-arena /proc/{}/maps", pid())) == "2\n"; });
    wait_for_rounds();
    sh(fmt::format("{} -p {} {} > live 2>&1", gdb, pid(), stop_in_new_code));
    EXPECT_THAT(frames_in("live"),
                testing::MatchesRegex("witness inner middle work (halo_harness )?serve_each main\n"));
    EXPECT_EQ(finish(), 0);

    const std::string report =
        sh("unshare -m sh with-link perf report --stdio --sort dso,symbol | grep halo-run");
    EXPECT_THAT(report.substr(0, report.find('\n')), HasSubstr(" inner.halo")) << report;
    EXPECT_THAT(report, Not(HasSubstr(" 0x")));
}

// `inner` does nearly all the work.
TEST_F(Debugging, TheSamplerSeesThroughNewCode) {
    build_stack("");
    start();
    wait_for_winner();
    std::map<std::string, double> seconds; // by the chain of calls from main, where new code has a star
    wait_for("samples in new code", [&] {
        seconds.clear();
        for (const ProgramTime& program : bus::report_from_json(control("report --json")).programs) {
            std::vector<std::string> chains;
            for (const Flame& flame : program.flames) {
                const std::string above = flame.parent < 0 ? "" : chains.at(flame.parent);
                if (flame.reach == Reach::Tuned)
                    chains.push_back(above + "/*" + flame.name);
                else
                    chains.push_back(flame.name == "main" ? flame.name : above);
                seconds[chains.back()] += flame.seconds;
            }
        }
        return seconds["main/*work"] >= 0.6;
    });
    EXPECT_GT(seconds["main/*work/*middle/*inner"], seconds["main/*work"] / 2)
        << testing::PrintToString(seconds);
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
