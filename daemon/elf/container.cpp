#include "elf/container.hpp"

#include "base/bytes.hpp"
#include "shim/abi/file.hpp"

#include <zstd.h>

#include <algorithm>
#include <sstream>

namespace halo {
namespace {

constexpr std::ptrdiff_t max_names = 1 << 20;

std::string read_part(const ByteSource& file, std::uint64_t address, std::uint64_t size) {
    try {
        return file(address, size);
    } catch (const Error&) {
        throw damaged("it is cut short");
    }
}

abi::Container read_header(const ByteSource& file, std::uint64_t address) {
    const auto header = read_at<abi::Container>(read_part(file, address, sizeof(abi::Container)), 0);
    if (header.magic != abi::container_magic)
        throw damaged("its header is not Halo's");
    check_version(header.version, abi::container_version);
    return header;
}

std::string read_frame(const ByteSource& file, std::uint64_t address, std::uint64_t size,
                       std::uint64_t limit) {
    const auto check_size = [&](std::uint64_t claimed) {
        if (claimed > limit)
            throw Error("the IR of one of its files is over the limit of {} MiB; split that file",
                        limit >> 20);
    };
    check_size(size);
    const std::string frame = read_part(file, address, size);
    const auto content_size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (content_size == ZSTD_CONTENTSIZE_ERROR || content_size == ZSTD_CONTENTSIZE_UNKNOWN)
        throw damaged("it does not decompress");
    check_size(content_size);
    std::string content(content_size, '\0');
    if (ZSTD_decompress(content.data(), content.size(), frame.data(), frame.size()) != content.size())
        throw damaged("it fails its checksum");
    return content;
}

} // namespace

std::vector<std::string> read_names(const ByteSource& file, std::uint64_t address) {
    const abi::Container header = read_header(file, address);
    const std::string table = read_frame(file, address + sizeof header, header.names_size, max_names_size);
    if (std::ranges::count(table, '\0') > max_names)
        throw Error("one of its files has more than {} symbols; split that file", max_names);
    std::istringstream stream(table);
    std::vector<std::string> names;
    for (std::string name; std::getline(stream, name, '\0');)
        names.push_back(name);
    return names;
}

std::string read_bitcode(const ByteSource& file, std::uint64_t address, unsigned llvm_major) {
    const abi::Container header = read_header(file, address);
    if (header.llvm_major > llvm_major)
        throw too_new();
    return read_frame(file, address + sizeof header + header.names_size, header.bitcode_size,
                      max_bitcode_size);
}

} // namespace halo
