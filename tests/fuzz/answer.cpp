// The input as a worker's answer, whose image is then placed in an arena.

#include "model/job.hpp"
#include "target/arena.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/target/own_room.hpp"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    static const ModuleMemory memory(getpid(), getpid());
    static const std::uint64_t module[64] = {};
    const auto bias = reinterpret_cast<std::uint64_t>(module);
    may_refuse([&] {
        const Image image = decode<JobResult>(text_of(data, size)).image.value_or(Image{});
        Arena arena(memory, bias, OwnRoom::layout(), "token");
        const Descriptor file = arena.release_descriptors().arena;
        OwnRoom::map_table(file);
        const Placement placed = arena.place(image, 0);
        require(placed.start <= placed.entry && placed.entry < placed.end);

        // The sanitizer does not watch shared memory.
        std::string after(4096, '!');
        const std::uint64_t end = std::max(placed.end, placed.debugger_entry + sizeof(abi::DebuggerEntry));
        pread(file.get(), after.data(), after.size(), static_cast<off_t>(end - arena.layout().arena.start));
        require(after.find_first_not_of('\0') == after.npos);
    });
    return 0;
}
