#include "profile/block_size.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace halo {
namespace {

/// Calls whose sizes repeat every `period`, with 2% of noise.
std::vector<double> cyclic(unsigned period, double mean_seconds, unsigned calls, unsigned seed = 1) {
    std::mt19937_64 random(seed);
    std::vector<double> cycle(period);
    for (double& size : cycle)
        size = std::exponential_distribution()(random);
    const double scale = mean_seconds * period / std::reduce(cycle.begin(), cycle.end());
    std::vector<double> series(calls);
    for (unsigned call = 0; call < calls; ++call)
        series[call] = scale * cycle[call % period] * std::lognormal_distribution(0.0, 0.02)(random);
    return series;
}

TEST(BlockSize, EvenCallsGetTheShortestBlock) {
    EXPECT_EQ(block_size(std::vector(2048, 0.0011)), 4);
    EXPECT_NEAR(block_size(std::vector(2048, 1e-6)), 4000, 1);
    EXPECT_EQ(block_size(std::vector(20, 0.4)), 1);
}

TEST(BlockSize, CopesWithNextToNothing) {
    EXPECT_EQ(block_size({}), 1);
    EXPECT_EQ(block_size(std::vector{0.0011}), 4);
    EXPECT_GT(block_size(std::vector(100, 0.0)), 1000);
}

TEST(BlockSize, HoldsWholeCycles) {
    for (const unsigned period : {7, 24, 100})
        for (const double mean : {1e-6, 3e-5, 1e-3}) {
            const unsigned block = block_size(cyclic(period, mean, 2048));
            EXPECT_EQ(block % period, 0) << period << " calls of " << mean << " s: " << block;
            EXPECT_GE(block * mean, 0.0039);
            EXPECT_LE(block * mean, 0.151);
        }
    EXPECT_EQ(block_size(cyclic(5, 0.01, 40)), 5);
}

TEST(BlockSize, IgnoresACycleThatIsTooLong) {
    EXPECT_LE(block_size(cyclic(100, 0.005, 2048)), 30);
}

TEST(BlockSize, SeesNoCycleInNoise) {
    int fooled = 0;
    for (unsigned seed = 0; seed < 100; ++seed)
        for (const unsigned calls : {32, 200, 2048})
            fooled += block_size(cyclic(calls, 0.0011, calls, seed)) > 4;
    EXPECT_LE(fooled, 9);
}

} // namespace
} // namespace halo
