#include "target/memory_walk.hpp"

#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

constexpr std::uint64_t pages_looked_at = 32'768;
constexpr std::uint64_t pages_read = 512;
constexpr std::uint64_t most_swapped = 4'096;

// The bits of /proc/PID/pagemap.
constexpr std::uint64_t present = 1ULL << 63;
constexpr std::uint64_t swapped = 1ULL << 62;
constexpr std::uint64_t of_file = 1ULL << 61;

bool is_shared_memory(const Mapping& mapping) {
    return std::ranges::any_of(
        std::array{"/dev/zero", "/dev/shm/", "/memfd:", "/SYSV", "/anon_hugepage", "[anon"},
        [&](const char* start) { return mapping.path.starts_with(start); });
}

} // namespace

MemoryWalk::MemoryWalk(const AddressSpace& space, const ModuleMemory& memory,
                       std::vector<AddressRange> spared)
    : memory_(memory), page_map_(Descriptor::open(fmt::format("/proc/{}/pagemap", space.thread()))) {
    std::ranges::sort(spared, {}, &AddressRange::start);
    for (const Mapping& mapping : space.mappings()) {
        if ((mapping.shared && !(mapping.writable && is_shared_memory(mapping))) ||
            mapping.path.starts_with("[v"))
            continue;
        std::uint64_t start = mapping.start;
        for (const AddressRange& hole : spared) {
            if (hole.end <= start || hole.start >= mapping.end)
                continue;
            if (start < hole.start)
                left_.push_back({{start, hole.start}, mapping.shared});
            start = hole.end;
        }
        if (start < mapping.end)
            left_.push_back({{start, mapping.end}, mapping.shared});
    }
}

void MemoryWalk::read(AddressRange range, const Visitor& visit) const {
    std::string bytes;
    try {
        bytes = memory_.read(range.start, range.size());
    } catch (const OutOfReach&) {
        return; // it has just been unmapped
    }
    std::vector<std::uint64_t> words(bytes.size() / sizeof(std::uint64_t));
    std::memcpy(words.data(), bytes.data(), std::span(words).size_bytes());
    visit(words);
}

bool MemoryWalk::step(const Visitor& visit) {
    std::vector<std::uint64_t> pages;
    for (std::uint64_t looked_at = 0, taken = 0; looked_at < pages_looked_at && taken < pages_read;
         looked_at += pages.size()) {
        if (left_.empty())
            return false;
        Stretch& stretch = left_.back();
        const std::uint64_t first = stretch.start / page_size();
        pages.resize(std::min(page_up(stretch.end) / page_size() - first, pages_read));
        const auto size = static_cast<ssize_t>(std::span(pages).size_bytes());
        if (pread(page_map_.get(), pages.data(), size, static_cast<off_t>(first * sizeof pages[0])) != size)
            throw OutOfReach();
        for (const std::uint64_t page : pages) {
            const std::uint64_t end = std::min(page_up(stretch.start + 1), stretch.end);
            const AddressRange range{std::exchange(stretch.start, end), end};
            if (!(page & (present | swapped)) || (page & of_file && !stretch.is_shared))
                continue;
            swapped_ += page & swapped ? 1 : 0;
            if (swapped_ > most_swapped)
                throw Error("too much of its memory is swapped out");
            read(range, visit);
            ++taken;
        }
        if (stretch.size() == 0)
            left_.pop_back();
    }
    return true;
}

} // namespace halo
