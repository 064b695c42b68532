#include "sample/sampler.hpp"

#include "child.hpp"
#include "sample/unwinder.hpp"
#include "symbols.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <set>

namespace halo {
namespace {

/// Drains until `enough` says so; false if that takes absurdly long.
bool drain_until(Sampler& sampler, const std::function<bool(const SamplerEvent&)>& enough) {
    bool done = false;
    for (int round = 0; round < 3000 && !done; ++round) {
        usleep(10'000);
        sampler.drain([&](const SamplerEvent& event) { done = done || enough(event); });
    }
    return done;
}

bool take_samples(Sampler& sampler, pid_t pid, int count, const std::function<void(const Sample&)>& use) {
    return drain_until(sampler, [&](const SamplerEvent& event) {
        const auto* sample = std::get_if<Sample>(&event);
        if (!sample || sample->pid != pid)
            return false;
        use(*sample);
        return --count == 0;
    });
}

/// The waiting events other than samples, in words.
std::string history(Sampler& sampler) {
    std::string text;
    sampler.drain([&](const SamplerEvent& event) {
        if (const auto* fork = std::get_if<Fork>(&event))
            text += fmt::format("{} forks {};", fork->parent, fork->child);
        else if (const auto* exec = std::get_if<Exec>(&event))
            text += fmt::format("{} execs;", exec->pid);
        else if (const auto* exit = std::get_if<Exit>(&event))
            text += fmt::format("{} exits;", exit->pid);
    });
    return text;
}

bool readable(int fd) {
    pollfd request{.fd = fd, .events = POLLIN};
    return poll(&request, 1, 100) == 1;
}

TEST(Sampler, ReportsTheLifeOfAProcessAndNotOfItsThreads) {
    REQUIRE_ROOT();
    Sampler sampler = Sampler::start(getpid());
    for (int round = 0; round < 10; ++round) {
        Child child(SUBJECT, "leaderless");
        EXPECT_EQ(history(sampler), fmt::format("{0} forks {1};{1} execs;", getpid(), child.pid()));
        child.end();
        EXPECT_EQ(history(sampler), fmt::format("{} exits;", child.pid()));
    }
    EXPECT_EQ(sampler.lost(), 0);
}

TEST(Sampler, WakesOnlyForAnUrgentExec) {
    REQUIRE_ROOT();
    Sampler sampler = Sampler::start(getpid());
    sampler.set_frequency(999);
    const Child unexpected(SUBJECT, "idle");
    sampler.expect(Sampler::name_of(SUBJECT), false);
    const Child not_urgent(SUBJECT, "idle");
    EXPECT_FALSE(readable(sampler.descriptor()));
    sampler.expect(Sampler::name_of(SUBJECT), true);
    const Child child(SUBJECT, "sort");
    EXPECT_TRUE(readable(sampler.descriptor()));
    history(sampler);
    EXPECT_FALSE(readable(sampler.descriptor()));
    EXPECT_TRUE(take_samples(sampler, child.pid(), 1, [](const Sample&) {}));
}

TEST(Sampler, TellsWhereAProcessFaultedEvenIfItsHandlerAborts) {
    REQUIRE_ROOT();
    Sampler sampler = Sampler::start(getpid());
    constexpr std::uint64_t nowhere = 0x1230;
    const Child child([] {
        Child::ready();
        prctl(PR_SET_DUMPABLE, 0);
        std::signal(SIGSEGV, [](int) { std::abort(); });
        reinterpret_cast<void (*)()>(nowhere)();
    });
    Exit exit;
    EXPECT_TRUE(drain_until(sampler, [&](const SamplerEvent& event) {
        if (const auto* found = std::get_if<Exit>(&event))
            exit = *found;
        return exit.pid == child.pid();
    }));
    EXPECT_EQ(WTERMSIG(exit.status), SIGABRT);
    EXPECT_EQ(exit.fault, SIGSEGV);
    EXPECT_EQ(exit.fault_address, nowhere);
}

TEST(Sampler, WeighsByFrequencyAndCopiesOnlyWatchedStacks) {
    REQUIRE_ROOT();
    Sampler sampler = Sampler::start(getpid());
    const Child child(SUBJECT, "sort");
    const auto expect_samples = [&](double weight, bool with_stack) {
        history(sampler);
        // One may have been on its way during the change.
        ASSERT_TRUE(take_samples(sampler, child.pid(), 1, [](const Sample&) {}));
        ASSERT_TRUE(take_samples(sampler, child.pid(), 2, [&](const Sample& sample) {
            EXPECT_NEAR(sample.weight.count(), weight, 1e-8);
            EXPECT_NE(sample.registers.ip, 0);
            EXPECT_EQ(sample.stack.empty(), !with_stack);
        }));
    };
    expect_samples(1.0 / 19, false);
    sampler.set_frequency(500);
    sampler.watch(child.pid(), true);
    expect_samples(0.002, true);
    sampler.watch(child.pid(), false);
    expect_samples(0.002, false);
    EXPECT_THROW(sampler.set_frequency(0), Error);
}

TEST(Sampler, CountsLostSamplesAndKeepsRoomForExits) {
    REQUIRE_ROOT();
    Sampler sampler = Sampler::start(getpid());
    Child child(SUBJECT, "sort");
    sampler.watch(child.pid(), true);
    sampler.set_frequency(5000);
    for (int round = 0; round < 3000 && sampler.lost() == 0; ++round)
        usleep(10'000);
    EXPECT_GT(sampler.lost(), 0);
    child.end();
    EXPECT_TRUE(history(sampler).ends_with(fmt::format("{} exits;", child.pid())));
}

TEST(Sampler, SurvivesAHandlerThatThrows) {
    REQUIRE_ROOT();
    Sampler sampler = Sampler::start(getpid());
    const Child child(SUBJECT, "idle");
    const auto refuse_forks = [](const SamplerEvent& event) {
        if (std::holds_alternative<Fork>(event))
            throw Error("no");
    };
    EXPECT_THROW(sampler.drain(refuse_forks), Error);
    EXPECT_EQ(history(sampler), fmt::format("{} execs;", child.pid()));
}

TEST(Sampler, FollowsOrphansAndNobodyOutsideTheFamily) {
    REQUIRE_ROOT();
    const Child stranger(SUBJECT, "sort");
    const Child ancestor([] {
        Child::ready();
        raise(SIGSTOP);
        if (fork() != 0)
            return;
        setsid();
        alarm(60);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execl(SUBJECT, SUBJECT, "sort", nullptr);
    });
    Sampler sampler = Sampler::start(ancestor.pid());
    sampler.set_frequency(999);
    waitpid(ancestor.pid(), nullptr, WUNTRACED);
    kill(ancestor.pid(), SIGCONT);

    pid_t orphan = 0;
    bool orphaned = false;
    int samples = 0;
    EXPECT_TRUE(drain_until(sampler, [&](const SamplerEvent& event) {
        if (const auto* fork = std::get_if<Fork>(&event))
            orphan = fork->child;
        orphaned = orphaned || std::holds_alternative<Exit>(event);
        if (const auto* sample = std::get_if<Sample>(&event)) {
            EXPECT_TRUE(sample->pid == ancestor.pid() || sample->pid == orphan);
            samples += orphaned && sample->pid == orphan ? 1 : 0;
        }
        return samples == 50;
    }));
    ASSERT_GT(orphan, 0);
    kill(orphan, SIGKILL);
}

/// Runs `body` as the first process of a new PID namespace, and exits with its result.
[[noreturn]] void exit_from_new_namespace(const std::function<int()>& body) {
    check(unshare(CLONE_NEWPID), "make a PID namespace");
    if (fork() == 0)
        _exit(body());
    int status = 0;
    wait(&status);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

TEST(SamplerDeathTest, UsesThePidsOfItsOwnNamespaceAndSeesNothingAboveIt) {
    REQUIRE_ROOT();
    const Child outsider(SUBJECT, "sort");
    const auto observe = [] {
        Sampler sampler = Sampler::start(std::nullopt);
        sampler.set_frequency(999);
        const Child nested(
            [] { exit_from_new_namespace([] { return execl(SUBJECT, SUBJECT, "sort", nullptr); }); });
        std::fputs(history(sampler).c_str(), stderr);
        int samples = 0;
        pid_t highest = 0;
        drain_until(sampler, [&](const SamplerEvent& event) {
            highest = std::max(highest, std::get<Sample>(event).pid);
            return ++samples == 50;
        });
        return highest;
    };
    EXPECT_EXIT(exit_from_new_namespace(observe), testing::ExitedWithCode(3),
                "^1 forks 2;2 forks 3;3 execs;$");
}

TEST(SamplerDeathTest, AsksForRootInOneLine) {
    const auto start_as_nobody = [] {
        std::ignore = setuid(65534);
        try {
            Sampler::start(getpid());
        } catch (const Error& error) {
            std::fputs(error.what(), stderr);
        }
        _exit(0);
    };
    EXPECT_EXIT(start_as_nobody(), testing::ExitedWithCode(0), "^cannot [^\n]*run it with sudo$");
}

/// Unwinds samples of a subject, and names the frames that are in its own well-known functions.
std::multiset<std::string> stacks_of(const char* program, const char* mode) {
    Sampler sampler = Sampler::start(getpid());
    const Child child(program, mode);
    ElfCache cache;
    const ProcessImage image(child.pid(), cache);
    sampler.watch(child.pid(), true);
    history(sampler);
    sampler.set_frequency(999);

    const auto symbols = exported_by(program);
    const auto name_of = [&](std::uint64_t address) -> std::string {
        const Module* module = image.find(address);
        const Mapping* mapping = image.address_space().find(address);
        if (!module)
            return mapping && mapping->path == "[vdso]" ? "" : "? ";
        const auto start = module->file->function_start(address - module->bias);
        for (const std::string name : {"main", "work", "sort_some", "compare", "enter_kernel", "read_clock"})
            if (start && module->code.path == program && symbols.at(name) == start)
                return name + " ";
        return "";
    };
    std::multiset<std::string> stacks;
    take_samples(sampler, child.pid(), 100, [&](const Sample& sample) {
        std::string stack;
        for (const std::uint64_t address : image.unwind(sample))
            stack += name_of(address);
        stacks.insert(stack);
    });
    return stacks;
}

TEST(Unwinder, GoesThroughLibcInStrippedProgramsWithoutFramePointers) {
    REQUIRE_ROOT();
    for (const char* program : {SUBJECT, FIXED_SUBJECT})
        EXPECT_GE(stacks_of(program, "sort").count("compare sort_some work main "), 80) << program;
}

TEST(Unwinder, StartsFromUserCodeWhenTheSampleIsInTheKernel) {
    REQUIRE_ROOT();
    EXPECT_GE(stacks_of(SUBJECT, "kernel").count("enter_kernel work main "), 80);
}

TEST(Unwinder, LeavesTheVdso) {
    REQUIRE_ROOT();
    EXPECT_GE(stacks_of(SUBJECT, "clock").count("read_clock work main "), 70);
}

TEST(Unwinder, WorksAfterTheLeaderHasLeft) {
    REQUIRE_ROOT();
    EXPECT_GE(stacks_of(SUBJECT, "leaderless").count("compare sort_some work "), 80);
}

TEST(Unwinder, StopsAtGeneratedCode) {
    REQUIRE_ROOT();
    EXPECT_GE(stacks_of(SUBJECT, "generated").count("? "), 80);
}

} // namespace
} // namespace halo
