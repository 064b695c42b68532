#include "attach/seccomp.hpp"

#include "tests/unit/sample/child.hpp"

#include <gtest/gtest.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <thread>
#include <vector>

namespace halo {
namespace {

using Filter = std::vector<sock_filter>;

constexpr sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
constexpr sock_filter deny = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);

constexpr sock_filter load(std::uint32_t offset) {
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset);
}

SystemCall map_with(std::optional<std::uint64_t> protection) {
    return {.name = "mmap", .number = SYS_mmap, .arguments = {std::nullopt, std::nullopt, protection}};
}

const std::vector<SystemCall> calls{{.name = "socket", .number = SYS_socket},
                                    map_with(PROT_READ | PROT_EXEC)};

void install(std::uint32_t action, int number, const std::vector<scmp_arg_cmp>& conditions = {}) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_rule_add_array(filter, action, number, conditions.size(), conditions.data()) != 0 ||
        seccomp_load(filter) != 0)
        _exit(1);
    seccomp_release(filter);
}

Child confined(const std::function<void()>& confine) {
    return Child([&] {
        confine();
        Child::ready();
        pause();
    });
}

TEST(SeccompFilter, NeedsEveryPathOfAnUnknownValueToAllow) {
    const std::uint32_t ip = offsetof(seccomp_data, instruction_pointer);
    const sock_filter branch = BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 5, 0, 1);
    EXPECT_TRUE(filter_allows(Filter{load(ip), branch, allow, allow}, calls[0]));
    EXPECT_FALSE(filter_allows(Filter{load(ip), branch, allow, deny}, calls[0]));
    EXPECT_FALSE(filter_allows(Filter{load(ip), branch, deny, allow}, calls[0]));
    EXPECT_FALSE(filter_allows(Filter{load(ip), BPF_STMT(BPF_RET | BPF_A, 0)}, calls[0]));

    const sock_filter to_x = BPF_STMT(BPF_MISC | BPF_TAX, 0);
    const sock_filter divide = BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0);
    EXPECT_FALSE(filter_allows(Filter{load(ip), to_x, divide, allow}, calls[0]));
    EXPECT_TRUE(filter_allows(Filter{load(0), to_x, divide, allow}, calls[0]));
}

TEST(SeccompFilter, ComputesWithBothHalvesOfAnArgument) {
    const std::uint32_t protection = offsetof(seccomp_data, args) + 16;
    const Filter halves_add_to_seven{load(protection),
                                     BPF_STMT(BPF_ST, 3),
                                     load(protection + 4),
                                     BPF_STMT(BPF_LDX | BPF_MEM, 3),
                                     BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 7, 0, 1),
                                     allow,
                                     deny};
    EXPECT_TRUE(filter_allows(halves_add_to_seven, map_with(0x3'0000'0004)));
    EXPECT_FALSE(filter_allows(halves_add_to_seven, map_with(0x3'0000'0003)));
}

TEST(SeccompFilter, RefusesMalformedPrograms) {
    for (const Filter& filter : {Filter{}, Filter{load(0)}, Filter{BPF_STMT(BPF_ST, 16), allow},
                                 Filter{BPF_STMT(BPF_JMP | BPF_JA, ~0U), allow}})
        EXPECT_FALSE(filter_allows(filter, calls[0]));
}

TEST(Seccomp, AllowsAllWithoutAFilterAndThrowsForAProcessThatIsGone) {
    REQUIRE_ROOT();
    Child child = confined([] {});
    EXPECT_EQ(SeccompInspector().first_refused(child.pid(), calls), std::nullopt);
    child.end();
    EXPECT_THROW(SeccompInspector().first_refused(child.pid(), calls), Error);
}

TEST(Seccomp, TakesOnlyAllowAndLogAsPermission) {
    REQUIRE_ROOT();
    SeccompInspector inspector;
    for (const std::uint32_t action :
         {SCMP_ACT_KILL_PROCESS, SCMP_ACT_TRAP, SCMP_ACT_ERRNO(EPERM), SCMP_ACT_LOG}) {
        const Child child = confined([&] { install(action, SYS_socket); });
        EXPECT_EQ(inspector.first_refused(child.pid(), calls).value_or(""),
                  action == SCMP_ACT_LOG ? "" : "socket");
    }
}

TEST(Seccomp, FollowsTheArgumentRulesOfMemoryDenyWriteExecute) {
    REQUIRE_ROOT();
    constexpr unsigned both = PROT_WRITE | PROT_EXEC;
    const Child child =
        confined([] { install(SCMP_ACT_ERRNO(EPERM), SYS_mmap, {{2, SCMP_CMP_MASKED_EQ, both, both}}); });
    SeccompInspector inspector;
    EXPECT_EQ(inspector.first_refused(child.pid(), calls), std::nullopt);
    EXPECT_EQ(inspector.first_refused(child.pid(), std::vector{map_with(both)}), "mmap");
    EXPECT_EQ(inspector.first_refused(child.pid(), std::vector{map_with(std::nullopt)}), "mmap");
}

TEST(Seccomp, ReadsAnOldFilterUnderManyOthersAndOneOfTheLargestSize) {
    REQUIRE_ROOT();
    const Child child = confined([] {
        install(SCMP_ACT_KILL, SYS_socket);
        for (int layer = 0; layer < 100; ++layer)
            install(SCMP_ACT_KILL, SYS_acct);
        Filter largest(BPF_MAXINSNS, load(0));
        largest.back() = allow;
        const sock_fprog program{.len = BPF_MAXINSNS, .filter = largest.data()};
        check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "install a filter");
    });
    EXPECT_EQ(SeccompInspector().first_refused(child.pid(), calls), "socket");
}

TEST(Seccomp, SeesTheFilterOfASingleThreadAndNoOtherProcess) {
    REQUIRE_ROOT();
    const Child threaded([] {
        std::thread([] {
            install(SCMP_ACT_KILL, SYS_socket);
            Child::ready();
            pause();
        }).join();
    });
    const Child other = confined([] { install(SCMP_ACT_KILL, SYS_acct); });
    SeccompInspector inspector;
    EXPECT_EQ(inspector.first_refused(threaded.pid(), calls), "socket");
    EXPECT_EQ(inspector.first_refused(other.pid(), calls), std::nullopt);
}

TEST(Seccomp, StrictModeRefusesAll) {
    if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED)
        GTEST_SKIP() << "a process with a filter cannot enter strict mode";
    const Child child([] {
        std::array<int, 2> silent{};
        check(pipe(silent.data()), "make a pipe");
        check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), "enter strict mode");
        Child::ready();
        char byte = 0;
        std::ignore = read(silent[0], &byte, 1);
    });
    EXPECT_EQ(SeccompInspector().first_refused(child.pid(), calls), "socket");
}

} // namespace
} // namespace halo
