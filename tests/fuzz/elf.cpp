// The input as a program, read as halod reads one: headers, unwind tables and catalog.

#include "elf/catalog.hpp"
#include "tests/fuzz/fuzz.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    may_refuse([&] {
        const auto file = ElfFile::open(Descriptor::in_memory("program", text_of(data, size)));
        const ElfSection text = file->section(".text").value_or(ElfSection{});
        for (std::uint64_t step = 0; step < 32; ++step) {
            const std::uint64_t address = text.address + step * (text.size / 32);
            std::ignore = file->frame_rule(address);
            require(file->function_start(address).value_or(0) <= address);
        }
        const Catalog catalog(file);
        for (const FunctionRecord& record : catalog.records()) {
            require(file->span().contains(record.entry));
            std::ignore = catalog.containing(record.body());
            std::ignore = catalog.symbol(record);
        }
    });
    return 0;
}
