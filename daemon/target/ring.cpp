#include "target/ring.hpp"

namespace halo {
namespace {

/// A writer that took a cell and was then stopped must not hold up the others for good.
constexpr unsigned most_stalls = 100;

} // namespace

std::vector<abi::Pair> RingReader::drain() {
    std::vector<abi::Pair> pairs;
    for (unsigned cells = 0; cells < abi::ring_capacity; ++cells) {
        const abi::Ring::Cell& cell = ring_.cells[position_ % abi::ring_capacity];
        if (cell.stamp.load(std::memory_order_acquire) == position_ + 1) // released by Ring::push()
            pairs.push_back(cell.pair);
        else if (ring_.head.load(std::memory_order_relaxed) <= position_ || ++stalls_ < most_stalls)
            break;
        stalls_ = 0;
        ++position_;
    }
    ring_.tail.store(position_, std::memory_order_release); // acquired by Ring::push()
    return pairs;
}

} // namespace halo
