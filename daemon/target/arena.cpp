#include "target/arena.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "processor/host.hpp"
#include "target/probes.hpp"
#include "target/symbol_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace halo {
namespace {

constexpr std::size_t most_dwarf_sections = 32;
constexpr std::size_t most_origins_in_all = 1'000'000;
/// This part of the room is closed to experiments.
constexpr unsigned lasting_share = 4;
/// This part of an arena is open to lines and inlined frames.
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

void patch_field(std::string& bytes, const Fixup& fixup, std::uint64_t start, std::uint64_t target) {
    const auto instruction = Format::native().with_field(read_at<std::uint32_t>(bytes, fixup.position),
                                                         fixup.field, start + fixup.position, target);
    if (!instruction)
        throw Error("an instruction of the new code cannot name its target, which is too far or not aligned");
    patch(bytes, fixup.position, *instruction);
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

/// What the images that are placed together know of each other.
struct Arena::Parts {
    unsigned section = 0;
    std::map<std::pair<Entry::Way, std::uint64_t>, std::uint64_t> entries;
    std::uint64_t directory = 0;
    std::map<std::uint64_t, std::uint64_t> slots; ///< that have been read
    std::vector<std::optional<std::uint64_t>>
        biases; ///< of the module, and of the libraries of the image at hand

    [[nodiscard]] std::uint64_t locate(std::uint64_t address) const {
        if (library_of(address) >= biases.size() || !biases[library_of(address)])
            throw Error("the compiler's output is malformed");
        return *biases[library_of(address)] + within_library(address);
    }

    std::uint64_t slot(const ModuleMemory& memory, std::uint64_t address) {
        const auto [known, added] = slots.try_emplace(address);
        return added ? known->second = memory.read<std::uint64_t>(address) : known->second;
    }
};

std::uint64_t Arena::base_of(const Fixup& fixup, const Placement& placement, Parts& parts) const {
    const auto entry = [&](Entry::Way way) {
        const auto found = parts.entries.find({way, fixup.slot});
        return found == parts.entries.end() ? bias_ + fixup.slot : found->second;
    };
    switch (fixup.base) {
    case Fixup::Base::Image:
        return placement.start;
    case Fixup::Base::Module:
        return parts.locate(fixup.slot);
    case Fixup::Base::LastingModule:
        if (!surroundings_ || !surroundings_->lasts(bias_))
            throw Error("its library came from dlopen, unlike that of the process that was profiled");
        return bias_;
    case Fixup::Base::Slot:
        return parts.slot(memory_, parts.locate(fixup.slot));
    case Fixup::Base::Arena:
        return layout_.arena.start;
    case Fixup::Base::Orders:
        return layout_.arena.start + offsetof(abi::ArenaHeader, orders) + parts.section * sizeof(abi::Orders);
    case Fixup::Base::Ring:
        return layout_.ring.start;
    case Fixup::Base::Scratch:
        return scratch();
    case Fixup::Base::Counters:
        return placement.counters;
    case Fixup::Base::Pool:
        return layout_.pool.start;
    case Fixup::Base::Copy:
        return entry(Entry::Way::Copy);
    case Fixup::Base::Door:
        return entry(Entry::Way::Door);
    case Fixup::Base::InnerDoor:
        return entry(Entry::Way::InnerDoor);
    case Fixup::Base::Directory:
        return parts.directory;
    }
    throw Error("the compiler's output is malformed");
}

std::string Arena::bound(const Image& image, const Placement& placement, Parts& parts) const {
    parts.biases = {bias_};
    for (const Library& library :
         std::span(image.libraries).first(std::min(image.libraries.size(), most_libraries)))
        parts.biases.push_back(library.digest.empty() || !surroundings_
                                   ? std::nullopt
                                   : std::optional(surroundings_->bias_of(library)));
    for (const auto& [slot, value] : image.assumed) {
        const std::uint64_t held = parts.slot(memory_, parts.locate(slot));
        const std::uint64_t wanted = parts.locate(value);
        if (held != wanted &&
            (!surroundings_ || surroundings_->will_bind(parts.locate(slot), held) != wanted))
            throw Error("one of its symbols is not bound as it was in the process that was profiled");
    }
    std::string bytes = image.bytes;
    for (const Fixup& fixup : image.fixups) {
        const std::uint64_t target = base_of(fixup, placement, parts) + fixup.addend;
        const auto distance = static_cast<std::int64_t>(target - (placement.start + fixup.position));
        if (fixup.field != Fixup::Field::Whole)
            patch_field(bytes, fixup, placement.start, target);
        else if (!fixup.relative)
            patch(bytes, fixup.position, target);
        else if (std::in_range<std::int32_t>(distance))
            patch(bytes, fixup.position, static_cast<std::int32_t>(distance));
        else
            throw Error("new code would lie too far from something that it names");
    }
    return bytes;
}

Placement Arena::place(const Image& image, unsigned section, Use use) {
    return place(std::array{&image}, section, use).front();
}

std::vector<Placement> Arena::place(std::span<const Image* const> images, unsigned section, Use use,
                                    std::vector<Placement> placements) {
    abi::ArenaStart& used = header().start;
    const std::size_t first = placements.size();
    Parts parts{.section = section};
    std::uint64_t end = used.code_end;
    std::uint64_t own_counters = 0;
    std::uint64_t pool_end = layout_.pool.start + sizeof(abi::Pool);
    for (std::size_t index = 0; index < images.size(); ++index) {
        const Image* image = images[index];
        if (image->entry >= image->bytes.size() || image->frames >= image->bytes.size())
            throw Error("the compiler's output is malformed");
        const std::uint64_t counters = aligned(image->counters_size);
        const std::uint64_t pooled =
            std::exchange(pool_end, pool_end + (image->pools_counters ? counters : 0));
        if (index >= first) {
            const std::uint64_t next = aligned(end);
            end = next + image->bytes.size();
            placements.push_back(
                {.start = next,
                 .end = end,
                 .entry = parts.directory = next + image->entry,
                 .counters = image->pools_counters ? pooled : used.data_start - (own_counters += counters)});
        }
        for (const Entry& entry : image->entries) {
            if (entry.offset >= image->bytes.size())
                throw Error("the compiler's output is malformed");
            parts.entries.try_emplace({entry.way, entry.function}, placements[index].start + entry.offset);
        }
    }

    const std::uint64_t room = layout_.room.bytes.size();
    std::vector<std::string> bytes;
    std::vector<std::string> symbols(first);
    std::vector<FrameIndex::Frame> frames;
    std::uint64_t symbols_size = symbols_size_;
    for (std::size_t index = first; index < images.size(); ++index) {
        const Image& image = *images[index];
        const std::uint64_t start = placements[index].start;
        const std::string& code = bytes.emplace_back(bound(image, placements[index], parts));
        if (image.frames)
            std::ranges::copy(FrameIndex::frames_of(code, start, image.frames), std::back_inserter(frames));
        symbols.push_back(image.debug.symbols.empty()
                              ? ""
                              : describe(image, code, start, layout_.room,
                                         symbols_size < layout_.arena.size() / dwarf_share));
        symbols_size += symbols.back().size();
        end = aligned(aligned(end) + symbols.back().size()) + sizeof(abi::DebuggerEntry);
    }
    const auto closed = [&](std::uint64_t whole) { return use == Use::Lasting ? 0 : whole / lasting_share; };
    if (end + closed(room) - std::min(closed(room), layout_.left_over) > layout_.arena.end ||
        frames.size() + closed(frames_.capacity()) > frames_.unused() ||
        own_counters + closed(layout_.scratch.size()) > used.data_start - layout_.scratch.start ||
        pool_end > layout_.pool.end)
        throw RoomUsedUp(layout_.room);

    const std::uint64_t earlier_end = used.code_end;
    for (const std::string& code : bytes)
        append(code);
    used.data_start -= own_counters;
    frames_.add(frames);
    for (std::size_t index = first; index < images.size(); ++index) {
        if (!symbols[index].empty())
            add_symbols(placements[index], symbols[index]);
        placements[index].origins = keep(images[index]->debug.origins);
    }
    host::publish({at(earlier_end), used.code_end - earlier_end});
    code_.unload();
    return placements;
}

bool Arena::use_huge_pages(AddressRange code) {
    const std::uint64_t start = code.start & -abi::huge_page_size;
    const std::uint64_t end = (code.end + abi::huge_page_size - 1) & -abi::huge_page_size;
    if (page_size() != abi::least_page_size || layout_.arena.start % abi::huge_page_size != 0 ||
        end > layout_.arena.end)
        return false;
    return code_.collapse(start - layout_.arena.start, end - start);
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
    return place(make_probes(std::array{&function}, probe_limit), 0);
}

void Arena::add_debugger(const RuntimeRecord& runtime) {
    header().debugger_list = bias_ + runtime.debugger_list;
    header().debugger_hook = bias_ + runtime.debugger_hook;
    // The list leads through all earlier arenas, and none of their links can be changed.
    if (layout_.has_dropped_any)
        memory_.write(header().debugger_list + offsetof(abi::DebuggerList, first), std::uint64_t{0});
    last_entry_ = memory_.read<abi::DebuggerList>(header().debugger_list).first;
}

bool Arena::is_announced(const Placement& placement) const {
    return memory_.read<std::uint64_t>(scratch() + offsetof(abi::Scratch, announced)) >=
           placement.debugger_entry;
}

} // namespace halo
