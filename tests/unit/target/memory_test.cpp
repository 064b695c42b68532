#include "target/memory.hpp"
#include "target/pinned_write.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

namespace halo {
namespace {

/// The test is the process, and one page is its library.
class Writing : public testing::Test {
protected:
    void SetUp() override {
        if (geteuid() != 0)
            GTEST_SKIP() << "needs root";
    }

    /// Puts fresh memory at the page's address in one step.
    void replace(const std::function<void(abi::Mailbox&)>& fill) const {
        void* fresh = map();
        fill(*static_cast<abi::Mailbox*>(fresh));
        mremap(fresh, getpagesize(), getpagesize(), MREMAP_FIXED | MREMAP_MAYMOVE, page);
    }
    void load(std::uint64_t time) const {
        replace([&](abi::Mailbox& mailbox) { mailbox.load = abi::Load::at(time); });
    }
    void allocate() const {
        replace([](abi::Mailbox&) {});
    }

    static void* map() {
        return mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }

    void* page = map();
    const std::uint64_t address = reinterpret_cast<std::uint64_t>(page);
    const std::uint64_t target = address + 2000;
    volatile char& byte = static_cast<char*>(page)[2000];
};

using Reading = Writing;

TEST_F(Writing, LandsOnlyIfItIsRight) {
    EXPECT_FALSE(pinned_write(getpid(), target, "a", [] { return false; }));
    EXPECT_EQ(byte, 0);
    EXPECT_TRUE(pinned_write(getpid(), target, "b", [] { return true; }));
    EXPECT_EQ(byte, 'b');
    EXPECT_FALSE(pinned_write(getpid(), 0, "c", [] { return true; }));
}

TEST_F(Writing, MissesWhatIsMappedBetweenTheCheckAndTheWrite) {
    EXPECT_TRUE(pinned_write(getpid(), target, "a", [&] { return allocate(), true; }));
    EXPECT_EQ(byte, 0);
}

TEST_F(Writing, ReachesOnlyTheLoadThatWasOpened) {
    const ModuleMemory unfinished(getpid(), getpid(), address);
    EXPECT_THROW(unfinished.write(target, 'a'), OutOfReach);
    load(1);
    const ModuleMemory memory(getpid(), getpid(), address);
    memory.write(target, 'b');
    EXPECT_EQ(byte, 'b');
    for (const bool again : {true, false}) {
        again ? load(2) : allocate();
        EXPECT_THROW(memory.write(target, 'c'), OutOfReach);
        EXPECT_EQ(byte, 0);
    }
}

TEST_F(Reading, ReachesOnlyTheLoadThatWasOpened) {
    load(1);
    byte = 'a';
    const ModuleMemory memory(getpid(), getpid(), address);
    EXPECT_EQ(memory.read<char>(target), 'a');
    for (const bool again : {true, false}) {
        again ? load(2) : allocate();
        EXPECT_THROW(std::ignore = memory.read<char>(target), OutOfReach);
        EXPECT_THROW(std::ignore = memory.read(target, 1), OutOfReach);
    }
}

TEST_F(Writing, NeverHitsABufferThatKeepsTakingTheLibrarysPlace) {
    std::atomic<int> hits = 0;
    std::jthread program([&](const std::stop_token& stop) {
        for (std::uint64_t time = 1; !stop.stop_requested(); ++time) {
            load(time);
            std::this_thread::sleep_for(std::chrono::microseconds(time % 300));
            allocate();
            std::this_thread::yield();
            hits += byte != 0;
        }
    });
    int written = 0;
    int refused = 0;
    while (written < 200 || refused < 200) {
        try {
            const ModuleMemory memory(getpid(), getpid(), address);
            for (;; ++written)
                memory.write(target, 'a');
        } catch (const OutOfReach&) {
            ++refused;
        }
    }
    EXPECT_EQ(hits, 0);
}

} // namespace
} // namespace halo
