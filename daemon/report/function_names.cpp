#include "report/function_names.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "elf/catalog.hpp"

#include <elf.h>

namespace halo {
namespace {

constexpr std::size_t longest_symbol = 800;

using Names = std::map<std::uint64_t, FunctionName>;

void read_symbols(const ElfFile& file, const char* table_name, const char* strings_name, Names& names) {
    const std::optional<ElfSection> table = file.section(table_name);
    const std::optional<ElfSection> strings = file.section(strings_name);
    if (!table || !strings || std::max(table->size, strings->size) > ElfFile::max_table_size)
        return;
    const std::string symbols = file.read(*table);
    const std::string text = file.read(*strings);
    for (std::size_t offset = 0; offset + sizeof(Elf64_Sym) <= symbols.size(); offset += sizeof(Elf64_Sym)) {
        const auto symbol = read_at<Elf64_Sym>(symbols, offset);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= text.size())
            continue;
        // Stopping at an address that has a name keeps symbols that overlap from taking quadratic time.
        const char* const name = text.c_str() + symbol.st_name;
        for (auto entry = names.lower_bound(symbol.st_value);
             *name && entry != names.end() && entry->first - symbol.st_value < symbol.st_size &&
             entry->second.symbol.empty();
             ++entry)
            entry->second.symbol.assign(name, strnlen(name, longest_symbol));
    }
}

void read_records(const Catalog& catalog, Names& names, const std::function<bool()>& has_time) {
    std::map<const FunctionRecord*, std::string> symbols;
    for (auto& [address, name] : names) {
        const FunctionRecord* function = catalog.containing(address);
        name.has_ir = function != nullptr;
        if (!function || !name.symbol.empty())
            continue;
        if (!symbols.contains(function) && has_time())
            symbols[function] = catalog.symbol(*function).substr(0, longest_symbol);
        name.symbol = symbols[function];
    }
}

} // namespace

void name_functions(const std::shared_ptr<const ElfFile>& file, Names& names,
                    const std::function<bool()>& has_time) try {
    read_symbols(*file, ".symtab", ".strtab", names);
    read_symbols(*file, ".dynsym", ".dynstr", names);
    if (Catalog::built_with_halo(*file))
        read_records(Catalog(file), names, has_time);
} catch (const Error& error) {
    log::debug("a file's functions have no names in the report: {}", error.what());
}

} // namespace halo
