#include "target/arena.hpp"

#include "base/error.hpp"
#include "format/bytes.hpp"
#include "target/symbol_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace halo {
namespace {

static_assert(sizeof(abi::Ring) <= Arena::ring_size);

constexpr std::size_t most_dwarf_sections = 32;
/// halod goes through an image's origins for each sample in it.
constexpr std::size_t most_origins = 50'000;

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

Error used_up() {
    return Error("its {} MiB for new code are used up, so it keeps what it has; restart it to tune further",
                 Arena::code_size >> 20);
}

/// What a debugger reads of an image whose final `bytes` lie at `start`.
std::string describe(const Image& image, const std::string& bytes, std::uint64_t start, bool with_dwarf) {
    if (image.debug.dwarf.size() > most_dwarf_sections)
        throw Error("the compiler's output is malformed");
    std::vector<SymbolSection> sections{
        {".eh_frame", bytes.substr(image.frames, image.debug.frames_size), start + image.frames}};
    for (const DebugInfo::Dwarf& dwarf :
         std::span(image.debug.dwarf).first(with_dwarf ? image.debug.dwarf.size() : 0)) {
        SymbolSection& section = sections.emplace_back(SymbolSection{dwarf.section, dwarf.bytes});
        for (const std::uint32_t position : dwarf.addresses)
            patch(section.bytes, position, start + read_at<std::uint64_t>(dwarf.bytes, position));
    }
    return symbol_file(start, image.debug.symbols, sections);
}

} // namespace

Arena::Arena(const ProcessMemory& memory, std::uint64_t bias, std::uint64_t address, std::string_view token,
             double ticks_per_second, const char* name)
    : memory_(memory), bias_(bias), address_(address),
      code_(name, code_size, SharedRegion::Peer::Reads, token),
      ring_("halo-ring", ring_size, SharedRegion::Peer::Writes, token), reader_(ring()) {
    header().ticks_per_us = static_cast<std::uint64_t>(ticks_per_second / 1e6 * 1024);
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
        return address_;
    case Fixup::Base::Orders:
        return address_ + offsetof(abi::ArenaHeader, orders) + section * sizeof(abi::Orders);
    case Fixup::Base::Ring:
        return address_ + code_size;
    case Fixup::Base::Scratch:
        return scratch();
    case Fixup::Base::Counters:
        return placement.counters;
    }
    throw Error("the compiler's output is malformed");
}

Placement Arena::place(const Image& image, unsigned section) {
    const std::uint64_t offset = aligned(code_used_);
    const std::uint64_t counters = aligned(scratch_used_);
    const std::uint32_t frame_count = header().frame_count.load(std::memory_order_relaxed);
    if (counters + image.counters_size > scratch_size || frame_count == abi::max_images)
        throw used_up();
    if (image.entry >= image.bytes.size() || image.frames >= image.bytes.size())
        throw Error("the compiler's output is malformed");
    for (const auto& [slot, value] : image.assumed)
        if (memory_.read<std::uint64_t>(bias_ + slot) != bias_ + value)
            throw Error("one of its symbols is not bound as it was in the process that was profiled");

    Placement placement{.start = address_ + offset,
                        .end = address_ + offset + image.bytes.size(),
                        .entry = address_ + offset + image.entry,
                        .counters = scratch() + counters,
                        .frames_needed = image.frames ? frame_count + 1 : 0};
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

    const std::string symbols =
        image.frames ? describe(image, bytes, placement.start, code_size - descriptions_ < dwarf_size) : "";
    const auto origins =
        std::span(image.debug.origins).first(std::min(image.debug.origins.size(), most_origins));
    if (offset + bytes.size() + aligned(symbols.size()) + aligned(origins.size_bytes()) > descriptions_)
        throw used_up();

    const std::uint64_t origins_at =
        add_description({reinterpret_cast<const char*>(origins.data()), origins.size_bytes()});
    placement.origins = {reinterpret_cast<const DebugInfo::Origin*>(code_.data() + origins_at),
                         origins.size()};
    std::memcpy(code_.data() + offset, bytes.data(), bytes.size());
    code_used_ = offset + bytes.size();
    scratch_used_ = counters + image.counters_size;
    if (image.frames) {
        header().frames[frame_count] = placement.start + image.frames;
        const std::uint64_t symbols_at = add_description(symbols);
        placement.symbol_file = {reinterpret_cast<char*>(code_.data() + symbols_at), symbols.size()};
        header().symbol_files[frame_count] = {address_ + symbols_at, symbols.size()};
        header().frame_count.store(frame_count + 1, std::memory_order_release); // acquired by the harness
    }
    code_.unload();
    return placement;
}

std::uint64_t Arena::add_description(std::string_view bytes) {
    descriptions_ -= aligned(bytes.size());
    std::ranges::copy(bytes, reinterpret_cast<char*>(code_.data() + descriptions_));
    return descriptions_;
}

Placement Arena::place_probe(const FunctionRecord& function) {
    using namespace std::string_literals;
    const auto gate = static_cast<std::int64_t>(function.gate);
    const auto body = static_cast<std::int64_t>(function.body());
    Image probe{.bytes = "\xff\x05...."     // incl count(%rip)
                         "\x81\x3d........" // cmpl $limit, count(%rip)
                         "\x72\x07"         // jb 1f
                         "\xc6\x05....\x00" // movb $0, gate(%rip)
                         "\xe9...."s,       // 1: jmp body
                .counters_size = 4,
                .fixups = {{2, true, Fixup::Base::Counters, -4},
                           {8, true, Fixup::Base::Counters, -8},
                           {20, true, Fixup::Base::Module, gate - 5},
                           {26, true, Fixup::Base::Module, body - 4}}};
    patch(probe.bytes, 12, probe_limit);
    return place(probe, 0);
}

void Arena::add_unwinder(std::uint64_t register_frame) {
    for (std::atomic<std::uint64_t>& known : header().register_frame) {
        if (known == 0)
            known = register_frame;
        if (known == register_frame)
            return;
    }
}

void Arena::add_debugger(const RuntimeRecord& runtime) {
    header().debugger_list = bias_ + runtime.debugger_list;
    header().debugger_hook = bias_ + runtime.debugger_hook;
}

bool Arena::can_unwind(const Placement& placement) const {
    if (header().debugger_hook != 0 &&
        memory_.read<std::uint32_t>(scratch() + offsetof(abi::Scratch, images_announced)) <
            placement.frames_needed)
        return false;
    const auto registered = memory_.read<std::array<std::uint32_t, abi::max_unwinders>>(
        scratch() + offsetof(abi::Scratch, frames_registered));
    for (unsigned unwinder = 0; unwinder < abi::max_unwinders; ++unwinder)
        if (header().register_frame[unwinder] != 0 && registered[unwinder] < placement.frames_needed)
            return false;
    return true;
}

} // namespace halo
