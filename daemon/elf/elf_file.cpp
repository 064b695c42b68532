#include "elf/elf_file.hpp"

#include "base/error.hpp"
#include "base/owned.hpp"
#include "elf/file_content.hpp"
#include "elf/frame_table.hpp"
#include "processor/host.hpp"
#include "shim/abi/file.hpp"

#include <dwarf.h>
#include <fmt/format.h>
#include <libelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace halo {
namespace {

/// For each table that stays in memory, or is read for a mere look-up.
constexpr std::uint64_t max_address = std::uint64_t{1} << 47;

std::uint64_t size_of(const Descriptor& file) {
    struct stat status{};
    check(fstat(file.get(), &status), "examine an ELF file");
    return status.st_size;
}

/// The whole elements among `size` bytes at `offset`.
template <typename Container>
Container read_at(const Descriptor& file, std::uint64_t offset, std::uint64_t size,
                  std::uint64_t limit = ElfFile::max_table_size) {
    if (size > limit)
        throw Error("a part of the ELF file has {} bytes, and the limit is {}", size, limit);
    if (const std::uint64_t end = size_of(file); offset > end || size > end - offset)
        throw Error("the ELF file is cut short");
    Container content;
    content.resize(size / sizeof content[0]);
    const auto wanted = static_cast<ssize_t>(content.size() * sizeof content[0]);
    if (check(TEMP_FAILURE_RETRY(pread(file.get(), content.data(), wanted, offset)), "read an ELF file") !=
        wanted)
        throw Error("the ELF file is cut short");
    return content;
}

template <typename Container>
Container read_table(const Descriptor& file, const Elf64_Shdr& section) {
    return read_at<Container>(file, section.sh_offset, section.sh_size);
}

std::string_view string_at(const std::string& table, std::size_t offset) {
    return offset < table.size() ? table.c_str() + offset : "";
}

/// Comes before libelf, which allocates for as many sections as an extended count claims.
Elf64_Ehdr checked_header(const Descriptor& file) {
    if (size_of(file) < sizeof(Elf64_Ehdr))
        throw Error("not an ELF file");
    const Elf64_Ehdr header = read_at<std::vector<Elf64_Ehdr>>(file, 0, sizeof header).front();
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        throw Error("not an ELF file");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        !Format::of(header.e_machine) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        throw Error("not an x86-64 or AArch64 program or shared library");
    if ((header.e_shnum == 0 && header.e_shoff != 0) || header.e_phnum == PN_XNUM)
        throw Error("the ELF file has too many sections or segments");
    return header;
}

template <typename Header>
Header* check_elf(Header* header) {
    if (!header)
        throw Error("the ELF file is damaged: {}", elf_errmsg(-1));
    return header;
}

} // namespace

struct ElfFile::State {
    Descriptor file;
    FileContent content{file};
    const Format* format = nullptr;
    Owned<Elf, elf_end> elf;
    std::vector<Elf64_Phdr> segments; ///< the loaded ones; never empty
    std::vector<Elf64_Shdr> sections;
    std::string section_names;
    std::optional<Companion> companion;

    std::optional<FrameTable> frames;
    std::optional<std::vector<std::uint64_t>> function_starts;

    [[nodiscard]] std::string_view name(const Elf64_Shdr& section) const {
        return string_at(section_names, section.sh_name);
    }

    [[nodiscard]] const Elf64_Shdr* section_named(std::string_view wanted) const {
        const auto found = std::ranges::find(sections, wanted, [&](const auto& each) { return name(each); });
        return found == sections.end() ? nullptr : &*found;
    }

    /// libdw reads these sections whole; without .eh_frame, it would read to the end of the file.
    [[nodiscard]] bool has_modest_unwind_tables() const {
        return section_named(".eh_frame") && std::ranges::none_of(sections, [&](const Elf64_Shdr& section) {
                   return name(section).starts_with(".eh_frame") && section.sh_size > ElfFile::max_table_size;
               });
    }

    FrameTable::Entry frame_at(std::uint64_t address) {
        if (!frames)
            frames.emplace(has_modest_unwind_tables() ? elf.get() : nullptr);
        return frames->at(address);
    }

    /// Empty unless the table is there, whole, and in the one encoding that linkers write.
    [[nodiscard]] std::vector<std::uint64_t> read_function_starts() const try {
        constexpr std::array<unsigned char, 4> format{1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                                      DW_EH_PE_datarel | DW_EH_PE_sdata4};
        // The format, the address of .eh_frame and a count precede the pairs of start and description.
        constexpr std::size_t first_pair = 3;
        const Elf64_Shdr* section = section_named(".eh_frame_hdr");
        if (!section)
            return {};
        const auto words = read_table<std::vector<std::int32_t>>(file, *section);
        if (words.size() < first_pair || std::memcmp(words.data(), format.data(), format.size()) != 0)
            return {};
        const std::size_t count = std::min<std::size_t>(words[2], (words.size() - first_pair) / 2);
        std::vector<std::uint64_t> starts(count);
        for (std::size_t index = 0; index < count; ++index)
            starts[index] = section->sh_addr + words[first_pair + 2 * index];
        return std::ranges::is_sorted(starts) ? starts : std::vector<std::uint64_t>();
    } catch (const Error&) {
        return {};
    }
};

std::shared_ptr<ElfFile> ElfFile::open(Descriptor file) {
    auto state = std::make_unique<State>(std::move(file));
    const Elf64_Ehdr header = checked_header(state->file);
    state->format = Format::of(header.e_machine);
    elf_version(EV_CURRENT);
    state->elf.reset(check_elf(elf_begin(state->file.get(), ELF_C_READ, nullptr)));
    Elf* elf = state->elf.get();

    const Elf64_Phdr* segments = check_elf(elf64_getphdr(elf));
    std::size_t count = 0;
    elf_getphdrnum(elf, &count);
    for (const Elf64_Phdr& segment : std::span(segments, count)) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_vaddr > max_address || segment.p_memsz > max_address ||
            segment.p_filesz > segment.p_memsz)
            throw Error("the ELF file is damaged: a segment does not fit in memory");
        state->segments.push_back(segment);
    }
    if (state->segments.empty())
        throw Error("the ELF file is damaged: it has nothing to load");

    for (std::size_t index = 0; index < header.e_shnum; ++index)
        state->sections.push_back(*check_elf(elf64_getshdr(check_elf(elf_getscn(elf, index)))));
    if (header.e_shstrndx < state->sections.size())
        state->section_names = read_table<std::string>(state->file, state->sections[header.e_shstrndx]);
    if (const Elf64_Shdr* link = state->section_named(abi::link_section))
        state->companion.emplace(CompanionLink::parse(
            read_at<std::string>(state->file, link->sh_offset, link->sh_size, CompanionLink::max_size)));
    return std::make_shared<ElfFile>(std::move(state));
}

ElfFile::ElfFile(std::unique_ptr<State> state) : state_(std::move(state)) {}
ElfFile::~ElfFile() = default;

const Descriptor& ElfFile::descriptor() const {
    return state_->file;
}

const Format& ElfFile::format() const {
    return *state_->format;
}

bool ElfFile::has_landing_pads() const {
    const Elf64_Shdr* note = state_->section_named(".note.gnu.property");
    if (!note)
        return false;
    // After the note's header and name, each property is a type, a size, and data up to a multiple of 8
    // bytes.
    const auto words = read_table<std::vector<std::uint32_t>>(state_->file, *note);
    for (std::size_t at = 4; at + 2 < words.size(); at += 2 + (words[at + 1] + 7ULL) / 8 * 2)
        if (words[at] == format().facts.guard_property)
            return words[at + 2] & format().facts.guard_bit;
    return false;
}

Companion* ElfFile::companion() const {
    return state_->companion ? &*state_->companion : nullptr;
}

std::optional<ElfSection> ElfFile::section(std::string_view name) const {
    if (companion() && (name == abi::container_section || name == abi::record_section)) {
        const CompanionLink& link = companion()->link();
        const AddressRange range = name == abi::record_section ? link.records : link.containers;
        return ElfSection{range.start, range.size()};
    }
    const Elf64_Shdr* header = state_->section_named(name);
    if (!header)
        return std::nullopt;
    return ElfSection{.address = header->sh_addr,
                      .size = header->sh_size,
                      .offset =
                          header->sh_type == SHT_NOBITS ? std::nullopt : std::optional(header->sh_offset)};
}

std::string ElfFile::read(const ElfSection& section) const {
    if (!section.offset)
        throw Error("the section at {:#x} has no bytes in the ELF file", section.address);
    return read_at<std::string>(state_->file, *section.offset, section.size, max_read_size);
}

std::string ElfFile::read(std::uint64_t address, std::uint64_t size) const {
    if (companion() && companion()->link().holds(address, size))
        return read_at<std::string>(companion()->file(), address - companion()->link().range().start, size,
                                    max_read_size);
    for (const Elf64_Phdr& segment : state_->segments) {
        const std::uint64_t skipped = address - segment.p_vaddr;
        if (skipped <= segment.p_filesz && size <= segment.p_filesz - skipped)
            return read_at<std::string>(state_->file, segment.p_offset + skipped, size, max_read_size);
    }
    throw Error("the ELF file does not hold {} bytes at {:#x}", size, address);
}

AddressRange ElfFile::span() const {
    AddressRange span{.start = max_address, .end = 0};
    for (const Elf64_Phdr& segment : state_->segments) {
        span.start = std::min(span.start, page_down(segment.p_vaddr));
        span.end = std::max(span.end, segment.p_vaddr + segment.p_memsz);
    }
    return span;
}

std::optional<std::uint64_t> ElfFile::load_bias(const Mapping& code) const {
    // Segments can share a page of the file, so the offset alone does not tell which one is mapped.
    for (const Elf64_Phdr& segment : state_->segments)
        if ((segment.p_flags & PF_X) != 0 && segment.p_offset < code.offset + code.size() &&
            code.offset < segment.p_offset + segment.p_filesz)
            return (code.start - code.offset) - (segment.p_vaddr - segment.p_offset);
    return std::nullopt;
}

const std::vector<std::uint64_t>& ElfFile::frame_starts() const {
    if (!state_->function_starts)
        state_->function_starts = state_->read_function_starts();
    return *state_->function_starts;
}

std::optional<std::uint64_t> ElfFile::function_start(std::uint64_t address) const {
    if (!state_->frame_at(address).covered)
        return std::nullopt;
    const auto after = std::ranges::upper_bound(frame_starts(), address);
    return after == frame_starts().begin() ? std::nullopt : std::optional(after[-1]);
}

bool ElfFile::is_outermost(std::uint64_t address) const {
    return state_->frame_at(address).is_outermost;
}

std::optional<FrameRule> ElfFile::frame_rule(std::uint64_t address) const {
    if (const auto rule = state_->frame_at(address).rule)
        return rule;
    // Linkers describe PLT stubs by an expression, or not at all. Once bound, a stub only jumps.
    for (const Elf64_Shdr& section : state_->sections)
        if (address - section.sh_addr < section.sh_size && state_->name(section).starts_with(".plt"))
            return host::entry_rule;
    return std::nullopt;
}

const std::string& ElfFile::content_digest() const {
    return state_->content.digest(state_->file);
}

std::optional<unsigned> ElfFile::revision() const {
    return companion() && companion()->is_spoilt() ? std::nullopt : state_->content.revision(state_->file);
}

} // namespace halo
