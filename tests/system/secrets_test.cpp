// With no setting, a key steers no branch, and reaches neither new code nor anything that Halo keeps or
// prints.

#include "tests/programs/secrets/secrets.h"
#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The parameter is `tune.scope`.
class Secrets : public SystemTest, public testing::WithParamInterface<std::string> {
protected:
    void build_and_start(const std::string& kind) {
        ASSERT_EQ(build("S=\"$P/secrets\"; clang-22 -O2 -mno-red-zone -c \"$S/steps.c\";"
                        "$CC -O2 -g \"$S/main.c\" \"$S/choose.c\" steps.o $SUBJECT -o app",
                        kind),
                  0);
        start("./app " + kind, "--set tune.scope=" + GetParam());
    }

    /// Ends the program.
    void expect_nowhere(std::uint32_t secret) {
        EXPECT_FALSE(is_compiled_for(secret));
        const std::string shown = control("show " + status().sections.at(0).id);
        EXPECT_EQ(finish(), 0);
        EXPECT_THAT(shown + log(), Not(HasSubstr(std::to_string(secret))));
        const std::string stored = sh("cat state/store.db*");
        EXPECT_EQ(stored.find(reinterpret_cast<const char*>(&secret), 0, sizeof secret), std::string::npos);
    }

    void expect_no_values_taken(const std::string& kind) {
        build_and_start(kind);
        wait_for("a version on trial", [&] {
            const std::vector<SectionStatus> sections = status().sections;
            return !sections.empty() && (sections[0].trial || sections[0].trials != 0) && runs_new_code();
        });
        EXPECT_THAT(log(), HasSubstr("takes no run-time constants"));
        expect_nowhere(LOCKED_DIVISOR);
    }
};

TEST_P(Secrets, KeyStaysOutOfBranchesCodeAndStore) {
    build_and_start("");
    wait_for_winner();
    EXPECT_TRUE(is_compiled_for(FIRST_DIVISOR));
    enter_phase(1);
    EXPECT_TRUE(runs_new_code());
    expect_nowhere(KEY);
}

TEST_P(Secrets, NoValueComesFromLockedMemory) {
    expect_no_values_taken("locked");
}

TEST_P(Secrets, NoValueComesFromUndumpableMemory) {
    expect_no_values_taken("undumpable");
}

INSTANTIATE_TEST_SUITE_P(Scopes, Secrets, testing::Values("sections", "image"),
                         [](const auto& each) { return each.param; });

} // namespace
} // namespace halo
