// The helpers of a loop, in this process, and more of them than the machine may have CPUs.

#include "shim/arena/team.hpp"

#include "base/threads.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace halo::team {
namespace {

using namespace std::chrono_literals;

constexpr unsigned size = 5;
constexpr std::ptrdiff_t room_size = 5000;
abi::ArenaHeader arena{.dlsym = reinterpret_cast<std::uint64_t>(&dlsym)};
Team helpers;

void start_helpers() {
    const Hold hold(helpers);
    helpers.size = size;
    start(arena, helpers, [](void*) -> void* {
        lead(arena, helpers);
        return nullptr;
    });
    wait_while(helpers, Team::Starting);
}

struct Visits {
    std::vector<unsigned> counts;
    std::set<pid_t> threads;
    std::map<pid_t, char*> rooms;
    std::mutex mutex;

    static void visit(void* context, std::uint64_t first, std::uint64_t end, char* room) {
        auto& visits = *static_cast<Visits*>(context);
        std::this_thread::sleep_for(100us);
        for (; first < end; ++first)
            ++visits.counts.at(first);
        const std::scoped_lock lock(visits.mutex);
        visits.threads.insert(gettid());
        EXPECT_EQ(room == nullptr, end == visits.counts.size());
        if (room) {
            std::fill_n(room, room_size, 1);
            for (const auto& [thread, other] : visits.rooms)
                EXPECT_TRUE(thread == gettid() || std::abs(other - room) >= room_size);
            visits.rooms[gettid()] = room;
        }
    }
};

TEST(Teams, RunEachIterationOnceInRoomsOfTheirOwnAndEndWhenIdle) {
    const std::size_t alone = threads_of(getpid()).size();
    start_helpers();
    Visits visits;
    for (std::size_t count = 1; count < 700 || visits.threads.size() < size; count += 3) {
        ASSERT_LT(count, 100'000U);
        visits.counts.assign(count, 0);
        visits.rooms.clear();
        Hold hold(helpers);
        ASSERT_TRUE(hold.make_rooms(room_size));
        hold.run(Visits::visit, &visits, 0, count);
        ASSERT_EQ(std::ranges::count(visits.counts, 1), count);
    }
    EXPECT_EQ(visits.threads.size(), size);
    for (int wait = 0; wait < 3000 && threads_of(getpid()).size() != alone; ++wait)
        std::this_thread::sleep_for(10ms);
    EXPECT_EQ(threads_of(getpid()).size(), alone);
    EXPECT_EQ(helpers.state, Team::Absent);
}

TEST(Teams, GiveUpAtTheLimitOnThreadsAndSpareTheProcess) {
    if (geteuid() != 0)
        GTEST_SKIP() << "becoming a user of its own needs root";
    const auto start_within = [](rlim_t most) {
        const rlimit limit{most, most};
        constexpr uid_t unused = 65531;
        if (setrlimit(RLIMIT_NPROC, &limit) == 0 && setuid(unused) == 0)
            start_helpers();
        _exit(10 + static_cast<int>(helpers.state));
    };
    EXPECT_EXIT(start_within(1), testing::ExitedWithCode(10 + Team::Hopeless), "");
    EXPECT_EXIT(start_within(size - 1), testing::ExitedWithCode(10 + Team::Hopeless), "");
    EXPECT_EXIT(start_within(size), testing::ExitedWithCode(10 + Team::Idle), "");
}

} // namespace
} // namespace halo::team
