// The input as what a process does to its ring between halod's reads.

#include "target/ring.hpp"
#include "tests/fuzz/fuzz.hpp"

#include <fuzzer/FuzzedDataProvider.h>

#include <memory>

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    FuzzedDataProvider input(data, size);
    const auto ring = std::make_unique<abi::Ring>();
    RingReader reader(*ring);
    std::uint64_t position = 0;
    const auto number = [&] {
        return input.ConsumeBool() ? position + input.ConsumeIntegral<std::int8_t>()
                                   : input.ConsumeIntegral<std::uint64_t>();
    };
    for (int deeds = 0; deeds < 32 && input.remaining_bytes() != 0; ++deeds) {
        const unsigned count = input.ConsumeIntegralInRange(0U, abi::ring_capacity + 1);
        switch (input.ConsumeIntegralInRange(0, 4)) {
        case 0:
            ring->head = number();
            break;
        case 1:
            ring->tail = number();
            break;
        case 2:
            ring->cells[count % abi::ring_capacity].stamp = number();
            break;
        case 3:
            for (unsigned i = 0; i < count; ++i)
                ring->push({});
            break;
        default:
            for (unsigned i = 0; i <= count % 128; ++i) {
                const std::size_t pairs = reader.drain().size();
                const std::uint64_t passed = ring->tail - position;
                require(pairs <= passed && passed <= abi::ring_capacity);
                position += passed;
            }
        }
    }
    return 0;
}
