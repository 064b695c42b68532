#include "target/ring.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

namespace halo {
namespace {

class Ring : public testing::Test {
protected:
    std::unique_ptr<abi::Ring> ring = std::make_unique<abi::Ring>();
    RingReader reader{*ring};
};

TEST_F(Ring, KeepsOrderAndDropsWhenFull) {
    for (int lap = 0; lap < 3; ++lap) {
        for (std::uint32_t i = 0; i < abi::ring_capacity + 10; ++i)
            ring->push({.epoch = i});
        const std::vector<abi::Pair> pairs = reader.drain();
        ASSERT_EQ(pairs.size(), abi::ring_capacity);
        for (std::uint32_t i = 0; i < pairs.size(); ++i)
            ASSERT_EQ(pairs[i].epoch, i);
        EXPECT_TRUE(reader.drain().empty());
    }
}

TEST_F(Ring, PairsOfManyThreadsArriveWholeOnceAndInOrder) {
    constexpr std::uint32_t threads = 4;
    std::vector<std::jthread> writers;
    writers.reserve(threads);
    for (std::uint32_t writer = 0; writer < threads; ++writer)
        writers.emplace_back([this, writer](const std::stop_token& stop) {
            for (std::uint64_t i = 1; !stop.stop_requested(); ++i) {
                ring->push({.epoch = writer, .ticks = {i, ~i}});
                if (i % 64 == 0)
                    std::this_thread::yield();
            }
        });

    std::uint64_t last[threads] = {};
    for (unsigned seen = 0; seen < 50 * abi::ring_capacity || std::ranges::count(last, 0) != 0;) {
        for (const abi::Pair& pair : reader.drain()) {
            ASSERT_LT(pair.epoch, threads);
            ASSERT_EQ(pair.ticks[1], ~pair.ticks[0]);
            ASSERT_GT(pair.ticks[0], std::exchange(last[pair.epoch], pair.ticks[0]));
            ++seen;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

TEST_F(Ring, StoppedWriterHoldsUpTheOthersOnlyForAWhile) {
    ++ring->head;
    ring->push({.epoch = 7});
    std::vector<abi::Pair> pairs = reader.drain();
    EXPECT_TRUE(pairs.empty());
    for (int call = 0; call < 1000 && pairs.empty(); ++call)
        pairs = reader.drain();
    ASSERT_EQ(pairs.size(), 1);
    EXPECT_EQ(pairs[0].epoch, 7);
}

TEST_F(Ring, NoiseCostsAtMostOneLapInACall) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 300; ++round) {
        const std::uint64_t position = ring->tail;
        for (std::uint64_t i = 0; i < abi::ring_capacity; ++i)
            ring->cells[(position + i) % abi::ring_capacity].stamp =
                random() % 500 ? position + i + 1 : random();
        ring->head = random();
        ring->tail = random();
        EXPECT_LE(reader.drain().size(), abi::ring_capacity);
        EXPECT_LE(ring->tail - position, abi::ring_capacity);
    }
}

} // namespace
} // namespace halo
