#include "profile/address_space.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <ranges>

namespace halo {
namespace {

constexpr std::uint64_t page_size = 4096;
constexpr AddressRange user_space{.start = 1 << 16, .end = (std::uint64_t{1} << 47) - page_size};
/// What is left free for the heap above its end, and for new mappings below the existing ones.
constexpr std::uint64_t growth_room = 256 << 20;

std::uint64_t page_down(std::uint64_t address) {
    return address & ~(page_size - 1);
}

std::uint64_t page_up(std::uint64_t address) {
    return page_down(address + page_size - 1);
}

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

    constexpr std::string_view deleted = " (deleted)";
    mapping.path = line.substr(path_start);
    mapping.deleted = mapping.path.ends_with(deleted);
    if (mapping.deleted)
        mapping.path.resize(mapping.path.size() - deleted.size());
    return mapping;
}

/// Whether `next` can be a later segment of the same load as `previous`.
bool continues(const Mapping& previous, const Mapping& next) {
    return next.device == previous.device && next.inode == previous.inode && !next.shared &&
           (next.offset != 0 || previous.offset == 0);
}

/// The unmapped ranges that neither the heap nor the stack is about to grow into, from the lowest.
std::vector<AddressRange> spare_ranges(const std::vector<Mapping>& mappings) {
    std::vector<AddressRange> ranges;
    std::uint64_t start = user_space.start;
    for (const Mapping& mapping : mappings) {
        if (start < mapping.start && mapping.path != "[stack]")
            ranges.push_back({.start = start, .end = mapping.start});
        start = std::max(start, mapping.end + (mapping.path == "[heap]" ? growth_room : 0));
    }
    if (start < user_space.end)
        ranges.push_back({.start = start, .end = user_space.end});
    return ranges;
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
    // Opening a device can act on it, so look before opening for real.
    const Descriptor place = Descriptor::open(
        fmt::format("/proc/{}/map_files/{:x}-{:x}", thread_, object.code.start, object.code.end), O_PATH);
    struct stat status{};
    check(fstat(place.get(), &status), "examine a mapped file");
    if (!S_ISREG(status.st_mode))
        throw Error("{} is not a regular file", object.code.path);
    // Without O_NONBLOCK, the file's owner could hold the open up with a lease.
    return Descriptor::open(fmt::format("/proc/self/fd/{}", place.get()), O_RDONLY | O_NONBLOCK);
}

std::optional<AddressRange> AddressSpace::free_range_near(AddressRange object, std::uint64_t size) const {
    if (size == 0 || size > reach || object.size() > reach || object.end > user_space.end)
        return std::nullopt;
    size = page_up(size);
    const std::uint64_t floor = page_up(object.end - std::min(object.end, reach));
    const std::uint64_t ceiling = std::min(page_down(object.start + reach), user_space.end);

    const std::vector<AddressRange> spare = spare_ranges(mappings_);
    const auto highest = [&](std::uint64_t limit, std::uint64_t clearance) -> std::optional<AddressRange> {
        for (const AddressRange& range : std::views::reverse(spare)) {
            // The kernel puts new mappings at the top of a gap, but not below the program, which comes first.
            const std::uint64_t room =
                range.start == user_space.start ? 0 : std::min(clearance, range.size());
            const std::uint64_t end = std::min(range.end - room, limit);
            if (std::max(range.start, floor) + size <= end)
                return AddressRange{.start = end - size, .end = end};
        }
        return std::nullopt;
    };

    // A program at a fixed, low address has next to no room below it.
    if (object.start > reach)
        for (const std::uint64_t clearance : {growth_room, std::uint64_t{0}})
            if (const auto below = highest(page_down(object.start), clearance))
                return below;
    return highest(ceiling, 0);
}

} // namespace halo
