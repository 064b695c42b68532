#include "target/address_space.hpp"

#include "base/deleted_mark.hpp"
#include "base/error.hpp"
#include "base/threads.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

namespace halo {
namespace {

Mapping parse_mapping(const std::string& line) {
    Mapping mapping;
    std::array<char, 4> permissions{};
    unsigned major = 0;
    unsigned minor = 0;
    int path_start = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel prints these same types
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n",
                    &mapping.start, &mapping.end, permissions.data(), &mapping.offset, &major, &minor,
                    &mapping.inode, &path_start) != 7)
        throw Error("not a line of a memory map: {}", line);
    mapping.device = makedev(major, minor);
    mapping.readable = permissions[0] == 'r';
    mapping.writable = permissions[1] == 'w';
    mapping.executable = permissions[2] == 'x';
    mapping.shared = permissions[3] == 's';

    mapping.path = line.substr(path_start);
    mapping.deleted = mapping.path.ends_with(deleted_mark);
    if (mapping.deleted)
        mapping.path.resize(mapping.path.size() - deleted_mark.size());
    return mapping;
}

/// Whether `next` can be a later segment of the same load as `previous`.
bool continues(const Mapping& previous, const Mapping& next) {
    return next.device == previous.device && next.inode == previous.inode && !next.shared &&
           (next.offset != 0 || previous.offset == 0);
}

} // namespace

AddressSpace AddressSpace::read(pid_t pid) {
    const auto read_thread = [](pid_t thread) {
        return parse(thread, read_file(fmt::format("/proc/{}/maps", thread)));
    };
    if (AddressSpace space = read_thread(pid); !space.mappings_.empty())
        return space;
    // A leader that has ended shows no memory. /proc/TID, though never listed, does, and has map_files too.
    for (const pid_t thread : threads_of(pid))
        if (AddressSpace space = read_thread(thread); !space.mappings_.empty())
            return space;
    throw Error("process {} has ended", pid);
}

AddressSpace AddressSpace::parse(pid_t thread, std::string_view maps) {
    AddressSpace space;
    space.thread_ = thread;
    while (!maps.empty()) {
        const std::string_view line = maps.substr(0, maps.find('\n'));
        maps.remove_prefix(std::min(maps.size(), line.size() + 1));
        Mapping mapping = parse_mapping(std::string(line));
        // The text is read in pieces, so a mapping that changes meanwhile may come twice. The later is right.
        while (!space.mappings_.empty() && space.mappings_.back().end > mapping.start)
            space.mappings_.pop_back();
        space.mappings_.push_back(std::move(mapping));
    }
    return space;
}

const Mapping* AddressSpace::find(std::uint64_t address) const {
    const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
    return found != mappings_.end() && found->contains(address) ? &*found : nullptr;
}

std::vector<MappedObject> AddressSpace::objects() const {
    std::vector<MappedObject> objects;
    for (auto first = mappings_.begin(); first != mappings_.end();) {
        auto end = first + 1;
        if (first->inode != 0 && !first->shared) {
            while (end != mappings_.end() && continues(end[-1], *end))
                ++end;
            if (const auto code = std::ranges::find_if(first, end, &Mapping::executable); code != end)
                objects.push_back({.code = *code, .file_range = {.start = first->start, .end = end[-1].end}});
        }
        first = end;
    }
    return objects;
}

Descriptor AddressSpace::open(const MappedObject& object) const {
    return Descriptor::open_regular(
        fmt::format("/proc/{}/map_files/{:x}-{:x}", thread_, object.code.start, object.code.end));
}

} // namespace halo
