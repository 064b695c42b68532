#pragma once

#include "base/owned.hpp"
#include "processor/frame_rule.hpp"

#include <elfutils/libdw.h>

#include <span>
#include <unordered_map>

namespace halo {

/// The rules of a file's .eh_frame, decoded by libdw and remembered by address.
class FrameTable {
public:
    struct Entry {
        bool covered = false;      ///< whether any function's description includes the address
        bool is_outermost = false; ///< the description says that there is no caller
        std::optional<FrameRule> rule;
    };

    /// Reads all of .eh_frame. `elf` must outlive the table.
    explicit FrameTable(Elf* elf) : cfi_(dwarf_getcfi_elf(elf)) {}
    /// The same for a file in memory, which must outlive the table.
    explicit FrameTable(std::span<char> file)
        : elf_(elf_memory(file.data(), file.size())), cfi_(elf_ ? dwarf_getcfi_elf(elf_.get()) : nullptr) {}

    Entry at(std::uint64_t address);

private:
    Owned<Elf, elf_end> elf_;
    Owned<Dwarf_CFI, dwarf_cfi_end> cfi_;
    std::unordered_map<std::uint64_t, Entry> entries_;
};

} // namespace halo
