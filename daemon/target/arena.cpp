#include "target/arena.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "target/symbol_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace halo {
namespace {

constexpr std::size_t most_dwarf_sections = 32;
constexpr std::size_t most_origins_in_all = 1'000'000;
/// These parts of the room are closed to experiments, and open to lines and inlined frames.
constexpr unsigned lasting_share = 4;
constexpr unsigned dwarf_share = 4;

/// Every image starts on a cache line, so two copies of the same code are aligned alike.
std::uint64_t aligned(std::uint64_t offset) {
    return (offset + 63) & ~std::uint64_t{63};
}

template <typename Value>
void patch(std::string& bytes, std::uint32_t position, Value value) {
    if (position > bytes.size() || bytes.size() - position < sizeof value)
        throw Error("the compiler's output is malformed");
    std::memcpy(bytes.data() + position, &value, sizeof value);
}

/// What a debugger reads of an image whose final `bytes` lie at `start`.
std::string describe(const Image& image, const std::string& bytes, std::uint64_t start, const Room& room,
                     bool with_dwarf) {
    if (image.debug.dwarf.size() > most_dwarf_sections)
        throw Error("the compiler's output is malformed");
    std::vector<SymbolSection> sections{
        {".eh_frame", bytes.substr(image.frames, image.debug.frames_size), start + image.frames}};
    // Of two sections that overlap, gdb forgets the one that starts later. This keeps the room from hiding
    // the code.
    sections.push_back({".halo.decoy", "..", room.section - 1});
    for (const DebugInfo::Dwarf& dwarf :
         std::span(image.debug.dwarf).first(with_dwarf ? image.debug.dwarf.size() : 0)) {
        SymbolSection& section = sections.emplace_back(SymbolSection{dwarf.section, dwarf.bytes});
        for (const std::uint32_t position : dwarf.addresses)
            patch(section.bytes, position, start + read_at<std::uint64_t>(dwarf.bytes, position));
    }
    return symbol_file(start, image.debug.symbols, sections);
}

} // namespace

Arena::Arena(const ModuleMemory& memory, std::uint64_t bias, const Layout& layout, std::string_view token,
             const char* name)
    : memory_(memory), bias_(bias), layout_(layout),
      code_(name, layout.arena.size() + layout.table.size() + most_origins_in_all * sizeof(DebugInfo::Origin),
            SharedRegion::Peer::Reads, token),
      ring_(HALO_RING_NAME, layout.ring.size(), SharedRegion::Peer::Writes, token), reader_(ring()),
      frames_(layout, memory, code_.data() + layout.arena.size()) {
    header().start.code_end = layout.arena.start + sizeof(abi::ArenaHeader);
    header().start.data_start = scratch();
    for (unsigned section = 0; section < abi::max_sections; ++section)
        orders(section).section = section;
}

void Arena::activate() const {
    memory_.write(scratch() + offsetof(abi::Scratch, attached), std::uint8_t{1});
}

std::uint64_t Arena::base_of(const Fixup& fixup, const Placement& placement, unsigned section) const {
    switch (fixup.base) {
    case Fixup::Base::Image:
        return placement.start;
    case Fixup::Base::Module:
        return bias_;
    case Fixup::Base::Slot:
        return memory_.read<std::uint64_t>(bias_ + fixup.slot);
    case Fixup::Base::Arena:
        return layout_.arena.start;
    case Fixup::Base::Orders:
        return layout_.arena.start + offsetof(abi::ArenaHeader, orders) + section * sizeof(abi::Orders);
    case Fixup::Base::Ring:
        return layout_.ring.start;
    case Fixup::Base::Scratch:
        return scratch();
    case Fixup::Base::Counters:
        return placement.counters;
    }
    throw Error("the compiler's output is malformed");
}

Placement Arena::place(const Image& image, unsigned section, Use use) {
    if (image.entry >= image.bytes.size() || image.frames >= image.bytes.size())
        throw Error("the compiler's output is malformed");
    for (const auto& [slot, value] : image.assumed)
        if (memory_.read<std::uint64_t>(bias_ + slot) != bias_ + value)
            throw Error("one of its symbols is not bound as it was in the process that was profiled");

    abi::ArenaStart& used = header().start;
    const std::uint64_t start = aligned(used.code_end);
    Placement placement{.start = start,
                        .end = start + image.bytes.size(),
                        .entry = start + image.entry,
                        .counters = used.data_start - aligned(image.counters_size)};
    std::string bytes = image.bytes;
    for (const Fixup& fixup : image.fixups) {
        const std::uint64_t target = base_of(fixup, placement, section) + fixup.addend;
        const auto distance = static_cast<std::int64_t>(target - (placement.start + fixup.position));
        if (!fixup.relative)
            patch(bytes, fixup.position, target);
        else if (std::in_range<std::int32_t>(distance))
            patch(bytes, fixup.position, static_cast<std::int32_t>(distance));
        else
            throw Error("new code would lie too far from something that it names");
    }

    const auto frames =
        image.frames ? FrameIndex::frames_of(bytes, start, image.frames) : std::vector<FrameIndex::Frame>();
    const std::uint64_t room = layout_.room.bytes.size();
    const std::string symbols = image.debug.symbols.empty() ? ""
                                                            : describe(image, bytes, start, layout_.room,
                                                                       symbols_size_ < room / dwarf_share);
    const std::uint64_t size = aligned(bytes.size()) + aligned(symbols.size()) + sizeof(abi::DebuggerEntry);
    const auto closed = [&](std::uint64_t whole) { return use == Use::Lasting ? 0 : whole / lasting_share; };
    if (start + size + closed(room) > layout_.arena.end ||
        frames.size() + closed(frames_.capacity()) > frames_.unused() ||
        aligned(image.counters_size) + closed(layout_.scratch.size()) >
            used.data_start - layout_.scratch.start)
        throw used_up(layout_.room);

    append(bytes);
    used.data_start = placement.counters;
    frames_.add(frames);
    if (!symbols.empty())
        add_symbols(placement, symbols);
    placement.origins = keep(image.debug.origins);
    code_.unload();
    return placement;
}

std::uint64_t Arena::append(std::string_view bytes) {
    const std::uint64_t address = aligned(header().start.code_end);
    std::ranges::copy(bytes, at(address));
    header().start.code_end = address + bytes.size();
    return address;
}

void Arena::add_symbols(Placement& placement, std::string_view file) {
    const std::uint64_t address = append(file);
    symbols_size_ += file.size();
    placement.symbol_file = {at(address), file.size()};
    placement.debugger_entry = append(std::string(sizeof(abi::DebuggerEntry), '\0'));
    new (at(placement.debugger_entry))
        abi::DebuggerEntry{.next = last_entry_, .file = address, .file_size = file.size()};
    auto& link = header().first_entry ? at<abi::DebuggerEntry>(last_entry_)->previous : header().first_entry;
    link.store(last_entry_ = placement.debugger_entry, std::memory_order_release); // acquired by the harness
}

std::span<const DebugInfo::Origin> Arena::keep(std::span<const DebugInfo::Origin> origins) {
    const std::size_t count =
        std::min({origins.size(), DebugInfo::most_origins, most_origins_in_all - origins_kept_});
    auto* kept = at<DebugInfo::Origin>(layout_.arena.end + layout_.table.size()) + origins_kept_;
    origins_kept_ += count;
    return {kept, std::copy_n(origins.begin(), count, kept)};
}

Placement Arena::place_probe(const FunctionRecord& function) {
    using namespace std::string_literals;
    const auto gate = static_cast<std::int64_t>(function.gate);
    const auto body = static_cast<std::int64_t>(function.body());
    Image probe{.bytes =
                    "\xff\x05...."     // incl count(%rip)
                    "\x81\x3d........" // cmpl $limit, count(%rip)
                    "\x72\x07"         // jb 1f
                    "\xc6\x05....\x00" // movb $0, gate(%rip)
                    "\xe9......"       // 1: jmp body
                    // A CIE with the rules at a function's entry, an FDE for these 30 bytes, and the end.
                    "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
                    "\x10\0\0\0\x1c\0\0\0\xc0\xff\xff\xff\x1e\0\0\0\0\0\0\0"
                    "\0\0\0\0"s,
                .frames = 32,
                .counters_size = 4,
                .fixups = {{2, true, Fixup::Base::Counters, -4},
                           {8, true, Fixup::Base::Counters, -8},
                           {20, true, Fixup::Base::Module, gate - 5},
                           {26, true, Fixup::Base::Module, body - 4}}};
    patch(probe.bytes, 12, probe_limit);
    return place(probe, 0);
}

void Arena::add_debugger(const RuntimeRecord& runtime) {
    header().debugger_list = bias_ + runtime.debugger_list;
    header().debugger_hook = bias_ + runtime.debugger_hook;
    last_entry_ = memory_.read<abi::DebuggerList>(header().debugger_list).first;
}

bool Arena::is_announced(const Placement& placement) const {
    return memory_.read<std::uint64_t>(scratch() + offsetof(abi::Scratch, announced)) >=
           placement.debugger_entry;
}

} // namespace halo
