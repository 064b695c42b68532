#include "target/symbol_file.hpp"
#include "processor/format.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace halo {
namespace {

template <typename Value>
std::string_view bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

class ElfWriter {
public:
    /// One table holds the names of sections and of symbols.
    std::uint32_t name(std::string_view text) {
        const std::size_t start = names_.size();
        names_.append(text).push_back('\0');
        return start;
    }

    /// Returns the section's index.
    std::uint16_t add(Elf64_Shdr section, std::string_view content) {
        section.sh_offset = append(content);
        section.sh_size = content.size();
        return add(section);
    }

    std::uint16_t add(const Elf64_Shdr& section) {
        sections_.push_back(section);
        return sections_.size() - 1;
    }

    /// Adds the table of names, which so has the next index.
    std::string finish(const Elf64_Phdr& segment, bool with_segment) {
        const std::uint32_t own_name = name(".strtab");
        const std::uint16_t names = add({.sh_name = own_name, .sh_type = SHT_STRTAB}, names_);
        const Elf64_Ehdr header{
            .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
            .e_type = ET_EXEC,
            .e_machine = static_cast<Elf64_Half>(Format::native().facts.machine),
            .e_version = EV_CURRENT,
            .e_phoff = sizeof header,
            .e_shoff =
                append({reinterpret_cast<char*>(sections_.data()), sections_.size() * sizeof(Elf64_Shdr)}),
            .e_ehsize = sizeof header,
            .e_phentsize = sizeof segment,
            .e_phnum = with_segment,
            .e_shentsize = sizeof(Elf64_Shdr),
            .e_shnum = static_cast<std::uint16_t>(sections_.size()),
            .e_shstrndx = names};
        file_.replace(0, sizeof header, bytes_of(header));
        file_.replace(sizeof header, sizeof segment, bytes_of(segment));
        return std::move(file_);
    }

    [[nodiscard]] std::uint32_t count() const { return sections_.size(); }

private:
    std::uint64_t append(std::string_view bytes) {
        const std::size_t start = (file_.size() + 7) & ~std::size_t{7};
        file_.resize(start);
        file_ += bytes;
        return start;
    }

    std::string file_ = std::string(sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr), '\0');
    std::string names_{'\0'};
    std::vector<Elf64_Shdr> sections_{Elf64_Shdr{}};
};

} // namespace

std::string symbol_file(std::uint64_t address, std::span<const DebugInfo::Symbol> symbols,
                        std::span<const SymbolSection> sections) {
    std::uint64_t size = 0;
    for (const DebugInfo::Symbol& symbol : symbols)
        size = std::max(size, std::uint64_t{symbol.start} + symbol.size);

    ElfWriter elf;
    const std::uint16_t text = elf.add({.sh_name = elf.name(".text"),
                                        .sh_type = SHT_NOBITS,
                                        .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                        .sh_addr = address,
                                        .sh_size = size});
    for (const SymbolSection& section : sections)
        elf.add({.sh_name = elf.name(section.name),
                 .sh_type = SHT_PROGBITS,
                 .sh_flags = section.address ? std::uint64_t{SHF_ALLOC} : 0,
                 .sh_addr = section.address},
                section.bytes);

    std::string table(bytes_of(Elf64_Sym{}));
    for (const DebugInfo::Symbol& symbol : symbols)
        table += bytes_of(Elf64_Sym{.st_name = elf.name(symbol.name),
                                    .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
                                    .st_shndx = text,
                                    .st_value = address + symbol.start,
                                    .st_size = symbol.size});
    elf.add({.sh_name = elf.name(".symtab"),
             .sh_type = SHT_SYMTAB,
             .sh_link = elf.count() + 1,
             .sh_info = static_cast<std::uint32_t>(symbols.size() + 1),
             .sh_addralign = alignof(Elf64_Sym),
             .sh_entsize = sizeof(Elf64_Sym)},
            table);
    // perf needs a segment to find the code's place, but gdb warns of sections that lie outside it.
    return elf.finish({.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = address, .p_memsz = size},
                      sections.empty());
}

} // namespace halo
