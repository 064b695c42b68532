#include "elf/dynamic.hpp"

#include "base/bytes.hpp"

#include <elf.h>

namespace halo {
namespace {

constexpr std::size_t longest_name = 4096;

std::string read_table(const ElfFile& file, std::string_view name) {
    const std::optional<ElfSection> section = file.section(name);
    if (section && section->size > ElfFile::max_table_size)
        throw Error("its {} is over the limit of {} MiB", name, ElfFile::max_table_size >> 20);
    return section ? file.read(*section) : "";
}

template <typename Element>
void for_each_in(const std::string& table, const auto& visit) {
    for (std::size_t at = 0; at + sizeof(Element) <= table.size(); at += sizeof(Element))
        visit(read_at<Element>(table, at));
}

std::string_view name_at(const std::string& names, std::size_t offset) {
    const char* start = names.c_str() + std::min(offset, names.size());
    return {start, strnlen(start, longest_name)};
}

} // namespace

Dependencies read_dependencies(const ElfFile& file) {
    constexpr std::size_t most_needed = 512;
    const std::string names = read_table(file, ".dynstr");
    Dependencies found;
    for_each_in<Elf64_Dyn>(read_table(file, ".dynamic"), [&](const Elf64_Dyn& entry) {
        if (entry.d_tag == DT_SONAME)
            found.name = name_at(names, entry.d_un.d_val);
        else if (entry.d_tag == DT_NEEDED && found.needed.size() < most_needed)
            found.needed.emplace_back(name_at(names, entry.d_un.d_val));
    });
    return found;
}

std::map<std::uint64_t, std::string> read_lazy_slots(const ElfFile& file) {
    const std::string names = read_table(file, ".dynstr");
    const std::string symbols = read_table(file, ".dynsym");
    std::map<std::uint64_t, std::string> slots;
    std::size_t size = 0;
    for_each_in<Elf64_Rela>(read_table(file, ".rela.plt"), [&](const Elf64_Rela& relocation) {
        if (ELF64_R_TYPE(relocation.r_info) != file.format().facts.jump_slot ||
            size > ElfFile::max_table_size)
            return;
        const auto symbol = read_at<Elf64_Sym>(symbols, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
        size += (slots[relocation.r_offset] = name_at(names, symbol.st_name)).size();
    });
    return slots;
}

void for_each_export(const ElfFile& file, const std::function<void(std::string_view, std::uint64_t)>& visit) {
    const std::string names = read_table(file, ".dynstr");
    for_each_in<Elf64_Sym>(read_table(file, ".dynsym"), [&](const Elf64_Sym& symbol) {
        if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
            visit(name_at(names, symbol.st_name),
                  ELF64_ST_TYPE(symbol.st_info) == STT_FUNC ? symbol.st_value : 0);
    });
}

} // namespace halo
