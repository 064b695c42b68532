#pragma once

#include "model/image.hpp"

#include <span>

namespace halo {

/// A section of a symbol file. One with an address is in the process's memory too.
struct SymbolSection {
    std::string name;
    std::string bytes;
    std::uint64_t address = 0;
};

/// An ELF file that names code at `address` without holding it, as a separate debug file does.
std::string symbol_file(std::uint64_t address, std::span<const DebugInfo::Symbol> symbols,
                        std::span<const SymbolSection> sections = {});

} // namespace halo
