// A write reaches only the module that it was meant for, and code only the content that it was made from.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using Identity = SystemTest;

TEST_F(Identity, ABufferTakesThePlaceOfALibraryInATrial) {
    ASSERT_EQ(build("$CC -O2 -fPIC -shared \"$P/files/library.c\" -o libfiles.so;"
                    "$CC -O2 -rdynamic \"$P/files/borrower.c\" $SUBJECT -o app"),
              0);
    start();
    wait_for("the first new code", [&] { return runs_new_code(3); });
    enter_phase(1);
    // Each of these has halod set the library's gates.
    for (const char* verb : {"pause", "resume", "revert", "resume"}) {
        control(verb);
        wait_for_rounds();
    }
    EXPECT_EQ(finish(), 0);
}

TEST_F(Identity, AnUpgradeHasTheSameSizeAndTime) {
    sh("cat > release.c <<E\n#include \"$P/subject.h\"\n"
       "APART uint64_t work(int question) { return churn(0, question) ^ RELEASE; }\n"
       "int main(void) { serve_with(work); }\nE");
    build(R"($CC -O2 -DRELEASE=1003 "$(realpath $SUBJECT | xargs dirname)/release.c" $SUBJECT -o app)");
    sh("mv app second; halo-cc -O2 -DRELEASE=1001 release.c subject.o -o app;"
       "truncate -s $(($(stat -c %s app) + 4096)) app; truncate -r app second; touch -d @0 app second;"
       "mkdir first; cp board first");
    // The first release answers on a board of its own, where that it is wrong does no harm.
    sh(fmt::format("printf '\\377' | dd of=first/board bs=1 seek={} conv=notrunc",
                   offsetof(Board, limit) + 7));
    start("sh -c 'cd first; ../app & until grep -q \"swapped in\" ../log; do sleep 0.1; done; kill $!; wait;"
          "cd ..; cp -p second app; exec ./app'");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Identity, AnotherBuildOfHaloCompilesTheWinnerAgain) {
    build_file("divide.c");
    start();
    wait_for_winner();
    const SectionStatus first = work_section();
    EXPECT_EQ(finish(), 0);

    sh("mkdir -p other/lib; cp -r " BUILD_DIRECTORY "/bin other; cp -r " BUILD_DIRECTORY
       "/lib/halo other/lib;"
       "echo >> other/lib/halo/halo-worker");
    start("./app", "", "other/bin/haloctl");
    wait_for_winner();
    const std::string said = log();
    const std::size_t compiled = said.find("job 2 (");
    ASSERT_LT(said.find("profiled 1 function"), compiled);
    EXPECT_LT(compiled, said.find("swapped in"));
    EXPECT_GT(work_section().trials, first.trials);
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
