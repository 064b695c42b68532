// What Halo has counted steers the next build.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

/// The parameter is `tune.scope`.
class Exports : public SystemTest, public testing::WithParamInterface<std::string> {
protected:
    void tune(const std::string& flags) {
        build_file("profiled.c", flags);
        start("./app", "--set tune.scope=" + GetParam());
        wait_for_winner();
    }
};

TEST_P(Exports, TellClangOfBranchesAndPointersInTheLatestBuild) {
    tune("-O2 -g -Dwork=earlier");
    EXPECT_EQ(finish(), 0);
    tune("-O2 -g");
    control("export-profile app -o live.prof");
    EXPECT_EQ(finish(), 0);
    const std::string profile = control("export-profile app");
    EXPECT_EQ(profile, read("live.prof"));
    EXPECT_THAT(profile, testing::Not(HasSubstr("earlier")));

    const std::string code =
        sh("clang-22 -O2 -g -Werror -fprofile-sample-use=live.prof -S -emit-llvm \"$P/profiled.c\" -o -");
    EXPECT_THAT(profile, ContainsRegex(": [0-9]+ usual:[1-9]"));
    EXPECT_THAT(code, HasSubstr("!\"VP\""));
    EXPECT_THAT(code, ContainsRegex("branch_weights\", i32 [01], i32 [0-9]{3}"));
    EXPECT_THAT(profile,
                ContainsRegex("either:[0-9]+\n  1: [1-9][0-9]*\n  1\\.[0-9]: 0\n  1\\.[0-9]: [1-9]"));
}

INSTANTIATE_TEST_SUITE_P(Scopes, Exports, testing::Values("sections", "image"),
                         [](const auto& each) { return each.param; });

using Export = SystemTest;

TEST_F(Export, SaysWhyThereIsNone) {
    build_file("profiled.c");
    expect_tuned();
    EXPECT_THAT(sh("! haloctl --state state export-profile app -o out 2>&1; test ! -e out"),
                HasSubstr("build it with -g"));
    EXPECT_THAT(sh("! haloctl --state state export-profile other 2>&1"), HasSubstr("nothing is stored"));
}

} // namespace
} // namespace halo
