#pragma once

#include "profile/elf_file.hpp"
#include "profile/owned.hpp"

#include <elfutils/libdw.h>

#include <unordered_map>

namespace halo {

/// The rules of a file's .eh_frame, decoded by libdw and remembered by address.
class FrameTable {
public:
    struct Entry {
        bool covered = false; ///< whether any function's description includes the address
        std::optional<FrameRule> rule;
    };

    /// Reads all of .eh_frame. `elf` must outlive the table.
    explicit FrameTable(Elf* elf) : cfi_(dwarf_getcfi_elf(elf)) {}

    Entry at(std::uint64_t address);

private:
    Owned<Dwarf_CFI, dwarf_cfi_end> cfi_;
    std::unordered_map<std::uint64_t, Entry> entries_;
};

} // namespace halo
