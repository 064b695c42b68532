#pragma once

#include "elf/companion.hpp"
#include "elf/records.hpp"
#include "model/image.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/Object/ELF.h>

#include <optional>

namespace halo::worker {

/// What the ELF file of one executable or library says, short of its IR. All addresses include `base`.
class ModuleFile {
public:
    ModuleFile(llvm::StringRef content, llvm::StringRef companion, std::uint64_t base);

    [[nodiscard]] llvm::StringRef bytes(std::uint64_t address, std::uint64_t size) const;
    [[nodiscard]] const std::vector<FunctionRecord>& records() const { return records_; }
    [[nodiscard]] std::vector<ReferenceRecord> references(const FunctionRecord& record) const;
    [[nodiscard]] const RuntimeRecord& runtime() const { return runtime_; }

    /// The slot through which it reaches a symbol, if it has one.
    [[nodiscard]] std::optional<std::uint64_t> import(llvm::StringRef name) const;
    /// Its own definition of the symbol behind a slot, if it has one.
    [[nodiscard]] std::optional<std::uint64_t> own_definition(std::uint64_t slot) const;
    [[nodiscard]] std::optional<std::uint64_t> slot_behind(std::uint64_t plt_entry) const;
    /// Whether an address lies in memory that stays writable.
    [[nodiscard]] bool is_variable(std::uint64_t address) const;

    /// Whether the linker has folded identical functions.
    [[nodiscard]] bool is_folded() const { return is_folded_; }
    [[nodiscard]] bool imports_vector_library() const { return imports_vector_library_; }
    [[nodiscard]] bool uses_float_environment() const { return uses_float_environment_; }
    /// Such a module handles secrets, whose pages may be locked only while it works on them.
    [[nodiscard]] bool locks_memory() const { return import("mlock") || import("mlock2"); }

private:
    using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

    void find_imports();
    void take_records(AddressRange range);

    llvm::object::ELF64LEFile elf_;
    const Format* format_;
    llvm::StringRef companion_;
    CompanionLink link_;
    std::uint64_t base_;
    llvm::StringRef record_bytes_;
    std::uint64_t records_address_ = 0;
    std::vector<FunctionRecord> records_;
    Ranges plts_;
    Ranges witnesses_;
    Ranges variables_;
    llvm::StringMap<std::uint64_t> imports_;
    SlotValues own_definitions_;
    RuntimeRecord runtime_;
    bool is_folded_ = false;
    bool imports_vector_library_ = false;
    bool uses_float_environment_ = false;
};

} // namespace halo::worker
