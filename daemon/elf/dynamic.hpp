#pragma once

#include "elf/elf_file.hpp"

#include <functional>
#include <map>

/// What a file tells the loader. These throw if its tables are damaged or too large.
namespace halo {

struct Dependencies {
    std::string name; ///< by which others need it; empty if it gives none
    std::vector<std::string> needed;
};

Dependencies read_dependencies(const ElfFile& file);

/// The symbol of each word in the GOT that the loader may leave to be bound at its first call.
std::map<std::uint64_t, std::string> read_lazy_slots(const ElfFile& file);

/// Calls `visit` for each symbol that the file offers to others. `function` is its address if it is a plain
/// function, and 0 otherwise.
void for_each_export(const ElfFile& file,
                     const std::function<void(std::string_view name, std::uint64_t function)>& visit);

} // namespace halo
