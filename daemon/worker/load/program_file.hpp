#pragma once

#include "elf/records.hpp"
#include "model/job.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Object/ELF.h>

#include <map>
#include <optional>

namespace halo::worker {

/// What a name in new code stands for.
struct Binding {
    enum class Kind : std::uint8_t {
        Direct, ///< `address` in the module
        Slot,   ///< whatever the word at `address` in the module points to
        Region, ///< one of halod's; `address` is a Fixup::Base
        Copy,   ///< that of the function at `address`, in another shard
        Door,   ///< the door to that copy
    };

    Kind kind = Kind::Direct;
    std::uint64_t address = 0;

    auto operator<=>(const Binding&) const = default;
};

/// An attribute of each function in a program that changes or reads the floating-point environment.
inline constexpr char float_environment_attribute[] = "halo-float-environment";

/// A program or library built by halo-cc. The IR of a file is read only when one of its functions is asked
/// for.
class ProgramFile {
public:
    /// How the linker bound one global of one file. A file's code may need any of the three.
    struct Uses {
        std::optional<abi::ReferenceKind> address_kind;
        std::uint64_t address = 0;
        std::optional<std::uint64_t> call;
        std::optional<std::uint64_t> accessor;
    };

    /// `facts` must outlive the program.
    ProgramFile(llvm::StringRef file, const SectionFacts& facts, llvm::LLVMContext& context);

    [[nodiscard]] llvm::LLVMContext& context() const { return context_; }
    [[nodiscard]] const FunctionRecord* record(std::uint64_t entry) const;
    llvm::Function& source(const FunctionRecord& record);

    /// Whether the linker may have folded another function, with other IR, into this one. Judges by the files
    /// that have been read so far.
    bool may_stand_for_another(const FunctionRecord& record);
    /// Whether the linker has folded identical functions.
    [[nodiscard]] bool is_folded() const { return is_folded_; }
    [[nodiscard]] const RuntimeRecord& runtime() const { return runtime_; }

    /// These take a global of a source() function's module.
    std::optional<Binding> address_of(const llvm::GlobalValue& global);
    std::optional<Binding> callee_of(const llvm::GlobalValue& global);
    std::optional<Binding> accessor_of(const llvm::GlobalValue& global);
    /// The IR of the function that a value names; null if it names none, or one with no record. Behind a
    /// slot this is the module's own definition, which the build may have used whatever the slot holds.
    const llvm::Function* source_of(const llvm::Value& value);

    /// Whether a constant with an initializer lies at `binding` as its IR says, and can be relied on to stay
    /// so.
    [[nodiscard]] bool holds_as_written(const llvm::GlobalVariable& constant, Binding binding) const;
    /// False for one that a tool may stamp or the program may make writable.
    [[nodiscard]] bool stays_constant(const llvm::GlobalVariable& variable) const {
        return variable.isConstant() && !variable.hasSection() && !imports_.contains("mprotect");
    }
    [[nodiscard]] bool imports_vector_library() const { return imports_vector_library_; }
    /// Such a module handles secrets, whose pages may be locked only while it works on them.
    [[nodiscard]] bool locks_memory() const {
        return imports_.contains("mlock") || imports_.contains("mlock2");
    }

    /// A library function that the compiler calls of its own accord, if the module can reach it.
    [[nodiscard]] std::optional<Binding> helper(llvm::StringRef name) const;
    /// The slots that were taken to point into the module.
    [[nodiscard]] const SlotValues& assumed() const { return assumed_; }

private:
    using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

    struct Unit {
        std::string bitcode;
        std::vector<std::string> names;
        std::unique_ptr<llvm::Module> module;
    };

    [[nodiscard]] llvm::StringRef bytes(std::uint64_t address, std::uint64_t size) const;
    Unit& unit(std::uint64_t container);
    void find_imports();
    Binding through_slot(std::uint64_t slot);
    [[nodiscard]] std::optional<std::uint64_t> slot_behind(std::uint64_t plt_entry) const;

    llvm::object::ELF64LEFile elf_;
    const SectionFacts& facts_;
    llvm::LLVMContext& context_;
    llvm::StringRef record_bytes_;
    std::uint64_t records_address_ = 0;
    std::vector<FunctionRecord> records_;
    Ranges plts_;
    Ranges variables_; ///< that stay writable
    std::map<std::uint64_t, Unit> units_;
    llvm::DenseMap<const llvm::GlobalValue*, Uses> uses_;
    llvm::StringMap<std::uint64_t> imports_;
    SlotValues own_definitions_; ///< of the symbols behind slots
    SlotValues assumed_;
    RuntimeRecord runtime_;
    bool is_folded_ = false;
    bool imports_vector_library_ = false;
    bool uses_float_environment_ = false;
};

} // namespace halo::worker
