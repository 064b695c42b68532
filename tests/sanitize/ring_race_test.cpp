// Built with ThreadSanitizer, which fails the test if a pair is read or rewritten without the ring's
// ordering.

#include "target/ring.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

namespace halo {
namespace {

TEST(RingRace, WritersAndTheReaderNeverTouchAPairAtOnce) {
    constexpr std::uint32_t threads = 4;
    const auto ring = std::make_unique<abi::Ring>();
    RingReader reader(*ring);
    std::vector<std::jthread> writers;
    writers.reserve(threads);
    for (std::uint32_t writer = 0; writer < threads; ++writer)
        writers.emplace_back([&ring, writer](const std::stop_token& stop) {
            for (std::uint64_t i = 1; !stop.stop_requested(); ++i) {
                ring->push({.epoch = writer, .ticks = {i, ~i}});
                if (i % 64 == 0)
                    std::this_thread::yield();
            }
        });

    std::uint64_t counts[threads] = {};
    for (std::uint64_t seen = 0; seen < 20 * abi::ring_capacity || std::ranges::count(counts, 0) != 0;) {
        // The reader gives up on a writer that stalls, and races with it on purpose. This look orders
        // nothing.
        while (ring->cells[seen % abi::ring_capacity].stamp.load(std::memory_order_relaxed) != seen + 1)
            std::this_thread::yield();
        for (const abi::Pair& pair : reader.drain()) {
            ASSERT_EQ(pair.ticks[1], ~pair.ticks[0]);
            ++counts[pair.epoch % threads];
            ++seen;
        }
    }
}

} // namespace
} // namespace halo
