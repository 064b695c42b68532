#include "target/frame_index.hpp"

#include "target/spare_entries.hpp"

#include <algorithm>
#include <atomic>

namespace halo {
namespace {

std::int32_t word_at(std::string_view image, std::uint64_t position) {
    std::int32_t word = 0;
    if (position + sizeof word > image.size())
        throw Error("the compiler's output is malformed");
    std::memcpy(&word, image.data() + position, sizeof word);
    return word;
}

} // namespace

FrameIndex::FrameIndex(const Layout& layout, const ModuleMemory& memory, std::byte* pages)
    : memory_(memory), room_(layout.room) {
    std::ranges::copy(memory.read(layout.table.start, layout.table.size()), reinterpret_cast<char*>(pages));
    const std::span all(reinterpret_cast<abi::FrameEntry*>(pages + (room_.spares.start - layout.table.start)),
                        room_.spares.size() / sizeof(abi::FrameEntry));
    const auto [first, start, end] = SpareEntries(room_, memory).part_for(layout.arena.start, layout.kept);
    const auto spare_at = [&](std::uint64_t address) {
        return abi::FrameEntry{static_cast<std::int32_t>(address - room_.table_header),
                               all.back().description};
    };
    all.back() = spare_at(room_.bytes.end);
    entries_ = all.first(end);
    used_ = start;
    std::ranges::fill(entries_.subspan(first, start - first), spare_at(layout.arena.start));
    std::ranges::fill(entries_.subspan(start), spare_at(layout.arena.end));
}

// Each record is its length, a word that is 0 in a CIE, and in an FDE the distance to its function.
std::vector<FrameIndex::Frame> FrameIndex::frames_of(std::string_view image, std::uint64_t start,
                                                     std::uint32_t eh_frame) {
    std::vector<Frame> frames;
    for (std::uint64_t at = eh_frame; const std::uint32_t length = word_at(image, at); at += 4ULL + length) {
        if (word_at(image, at + 4) == 0 || word_at(image, at + 12) == 0)
            continue;
        const std::uint64_t function = at + 8 + word_at(image, at + 8);
        if (function >= image.size())
            throw Error("the compiler's output is malformed");
        frames.push_back({start + function, start + at});
    }
    std::ranges::sort(frames, {}, &Frame::start);
    return frames;
}

void FrameIndex::add(std::span<const Frame> frames) {
    const auto added = entries_.subspan(used_, frames.size());
    const std::uint64_t address = room_.spares.start + used_ * sizeof(abi::FrameEntry);
    const auto set = [&](std::int32_t& field, std::uint64_t target) {
        std::atomic_ref(field).store(static_cast<std::int32_t>(target - room_.table_header));
    };
    for (const Frame& frame : frames) {
        set(entries_[used_].description, frame.description);
        set(entries_[used_++].start, frame.start);
    }
    // The mapping is private, so a process that has written to a page has a copy of its own.
    if (memory_.read(address, added.size_bytes()) !=
        std::string_view(reinterpret_cast<const char*>(added.data()), added.size_bytes()))
        throw Error("it has changed its unwind tables, so they cannot take new code");
}

} // namespace halo
