// Loops that run on several threads, by Halo's choice or the program's.

#include "base/threads.hpp"
#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::HasSubstr;
using testing::Not;

class Threads : public SystemTest {
protected:
    void SetUp() override {
        SystemTest::SetUp();
        if (!IsSkipped() && sh("nproc") == "1\n")
            GTEST_SKIP() << "there is only one CPU";
    }

    std::size_t threads() { return threads_of(pid()).size(); }
    std::string mappings() { return sh(fmt::format("cat /proc/{}/maps", pid())); }
    /// It wins with threads or without, however busy the machine is.
    const std::string lockstep = "--set tune.strategy=jit-once --set 'tune.first=lockstep=4 jam=2'";
};

TEST_F(Threads, HelpWithALoopAcrossForksAndKeepToTheAffinity) {
    build_file("parallel.c");
    start("./app", lockstep + " --set tune.threads=2");
    wait_for_winner();
    if (testing::Value(log(), HasSubstr("gets no threads")))
        GTEST_SKIP() << log();
    wait_for("a helper", [&] { return threads() == 2; });
    EXPECT_THAT(mappings(), HasSubstr("libgomp"));
    EXPECT_THAT(control("show multiply"), HasSubstr("among threads"));
    enter_phase(1);
    wait_for_rounds();
    enter_phase(2);
    wait_for("the helper to end", [&] { return threads() == 1; });
    wait_for_rounds();
    EXPECT_TRUE(runs_new_code());
    EXPECT_EQ(finish(), 0);
}

TEST_F(Threads, ComeNeitherByDefaultNorBesideAHandlerOfFaults) {
    build_file("parallel.c");
    for (const auto& [command, options] :
         {std::pair("./app", ""), {"./app faults", " --set tune.threads=2"}}) {
        start(command, lockstep + options);
        wait_for_winner();
        EXPECT_EQ(threads(), 1U);
        EXPECT_THAT(mappings(), Not(HasSubstr("libgomp")));
        ASSERT_EQ(finish(), 0);
    }
}

TEST_F(Threads, OfTheProgramsOwnOpenMpRunNewCode) {
    build("$CC -O2 -fopenmp -c \"$P/parallel.c\"; $CC parallel.o $SUBJECT -l:libomp.so.5 -o app");
    start("./app", lockstep, "OMP_WAIT_POLICY=passive haloctl");
    wait_for_winner();
    EXPECT_THAT(control("status"), HasSubstr("omp_outlined"));
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
