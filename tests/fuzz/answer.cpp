// The input as a worker's answer, whose image is then placed in an arena.

#include "model/job.hpp"
#include "target/arena.hpp"
#include "tests/fuzz/fuzz.hpp"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    static const ProcessMemory memory(getpid());
    static const std::uint64_t module[64] = {};
    const auto bias = reinterpret_cast<std::uint64_t>(module);
    may_refuse([&] {
        const Image image = decode<JobResult>(text_of(data, size)).image.value_or(Image{});
        Arena arena(memory, bias, (bias & ~std::uint64_t{4095}) + (1 << 30), "token", 1e9);
        const Placement placed = arena.place(image, 0);
        require(placed.start <= placed.entry && placed.entry < placed.end);

        // The sanitizer does not watch shared memory.
        std::string after(4096, '!');
        pread(arena.release_descriptors().arena.get(), after.data(), after.size(),
              static_cast<off_t>(placed.end - arena.address()));
        require(after.find_first_not_of('\0') == after.npos);
    });
    return 0;
}
