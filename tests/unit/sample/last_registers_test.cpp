#include "sample/last_registers.hpp"

#include "base/threads.hpp"
#include "child.hpp"
#include "processor/host.hpp"

#include <gmock/gmock.h>

#include <iterator>
#include <set>
#include <sstream>
#include <sys/syscall.h>
#include <thread>

namespace halo {
namespace {

using Places = std::set<std::pair<std::uint64_t, std::uint64_t>>;

/// The stack pointer and the program counter of each thread that sleeps for good.
Places places_of_paused(pid_t process) {
    Places places;
    for (const pid_t thread : threads_of(process)) {
        const std::string task = fmt::format("/proc/{}/task/{}/", process, thread);
        std::istringstream text(read_file(task + "syscall"));
        const std::vector<std::string> words{std::istream_iterator<std::string>(text), {}};
        if (words.size() > 3 && words.front() == std::to_string(SYS_ppoll))
            places.emplace(std::stoull(words.end()[-2], nullptr, 16), std::stoull(words.back(), nullptr, 16));
    }
    return places;
}

[[gnu::noinline]] void sleep_for_good() {
    syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0);
    _exit(1);
}

// More threads than one read of an iterator returns.
TEST(LastRegisters, AreThoseOfEachThreadOfOneProcess) {
    REQUIRE_ROOT();
    constexpr std::size_t threads = 1100;
    const Child child([] {
        for (std::size_t started = 1; started < threads; ++started)
            std::thread(sleep_for_good).detach();
        Child::ready();
        sleep_for_good();
    });
    Places expected;
    while ((expected = places_of_paused(child.pid())).size() < threads)
        usleep(10'000);

    const std::vector<Registers> all = last_registers(child.pid());
    Places found;
    for (const Registers& registers : all) {
        found.emplace(registers.sp, registers.ip);
        if (host::entry_rule.return_address)
            ASSERT_EQ(registers.link, 0U);
        else
            ASSERT_LT(host::without_signature(registers.link) -
                          reinterpret_cast<std::uint64_t>(sleep_for_good),
                      128U);
    }
    EXPECT_EQ(all.size(), threads);
    EXPECT_EQ(found, expected);
}

} // namespace
} // namespace halo
