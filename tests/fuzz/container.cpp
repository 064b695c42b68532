// The input as each of the sections that halo-cc adds to a file.

#include "elf/container.hpp"
#include "elf/records.hpp"
#include "tests/fuzz/fuzz.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    const std::string_view bytes = text_of(data, size);
    const ByteSource file = [&](std::uint64_t address, std::uint64_t length) {
        if (address > size || length > size - address)
            throw Error("out of range");
        return std::string(bytes.substr(address, length));
    };
    may_refuse([&] { read_names(file, 0); });
    may_refuse([&] { require(read_bitcode(file, 0, 22).size() <= max_bitcode_size); });
    for (const Format* format : {&x86_64_format(), &aarch64_format()})
        may_refuse([&] { read_runtime(bytes, 0x1000, *format); });
    may_refuse([&] {
        const std::vector<FunctionRecord> records = read_records(bytes, 0x1000);
        for (const FunctionRecord& record : records) {
            require(find_record(records, record.entry) != nullptr);
            read_references(bytes, 0x1000, record);
        }
    });
    return 0;
}
