#pragma once

#include "elf/container.hpp"
#include "model/job.hpp"
#include "worker/load/module_file.hpp"

#include <llvm/IR/Module.h>

#include <map>
#include <optional>

namespace halo::worker {

/// What a name in new code stands for.
struct Binding {
    enum class Kind : std::uint8_t {
        Direct, ///< `address` in the module, or in one of its libraries
        Slot,   ///< whatever the word at such an `address` points to
        Region, ///< one of halod's; `address` is a Fixup::Base
        Copy,   ///< that of the function at `address`, in another shard
        Door,   ///< the door to that copy
        InnerDoor,
    };

    Kind kind = Kind::Direct;
    std::uint64_t address = 0;

    /// Whether it may be out of reach of a 32-bit distance.
    [[nodiscard]] bool is_far() const { return kind == Kind::Slot || library_of(address) != 0; }
    auto operator<=>(const Binding&) const = default;
};

/// An attribute of each function in a program that changes or reads the floating-point environment.
inline constexpr char float_environment_attribute[] = "halo-float-environment";
/// Of one in which the build's vectorizer has undone fused multiply-adds.
inline constexpr char split_sums_attribute[] = "halo-split-sums";

/// A module built by halo-cc, with its libraries. The IR of a file is read only when one of its functions is
/// asked for.
class ProgramFile {
public:
    /// How the linker bound one global of one file. A file's code may need any of the three.
    struct Uses {
        std::optional<abi::ReferenceKind> address_kind;
        std::uint64_t address = 0;
        std::optional<std::uint64_t> call;
        std::optional<std::uint64_t> accessor;
    };

    /// The module's own file comes first. `facts` must outlive the program.
    ProgramFile(llvm::ArrayRef<std::string_view> files, const SectionFacts& facts,
                llvm::LLVMContext& context);

    [[nodiscard]] llvm::LLVMContext& context() const { return context_; }
    [[nodiscard]] const FunctionRecord* record(std::uint64_t entry) const;
    llvm::Function& source(const FunctionRecord& record);
    /// This reads no IR.
    llvm::StringRef symbol(const FunctionRecord& record);

    /// Whether the linker may have folded another function, with other IR, into this one. Judges by the files
    /// that have been read so far.
    bool may_stand_for_another(const FunctionRecord& record);
    [[nodiscard]] const ModuleFile& own_file() const { return files_.front(); }
    [[nodiscard]] const ModuleFile& file_of(std::uint64_t address) const;
    /// For a source() function.
    [[nodiscard]] const ModuleFile& file_of(const llvm::Function& function) const {
        return files_[libraries_.at(function.getParent())];
    }
    [[nodiscard]] const std::vector<Library>& libraries() const { return facts_.libraries; }
    /// Whether the file that holds this address is sure not to have come from dlopen.
    [[nodiscard]] bool lasts(std::uint64_t address) const { return library_of(address) != 0 || facts_.lasts; }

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
    [[nodiscard]] bool stays_constant(const llvm::GlobalVariable& variable) const;

    /// The entry in the PLT by which some call was seen to reach a slot.
    [[nodiscard]] std::optional<std::uint64_t> stub_of(std::uint64_t slot) const;
    /// A library function that the compiler calls of its own accord, if the module can reach it.
    [[nodiscard]] std::optional<Binding> helper(llvm::StringRef name) const;
    /// Whether further threads may run its new code. That must never be unloaded, and the program must
    /// neither confine itself nor do what only a process with one thread can.
    [[nodiscard]] bool bears_threads() const;
    /// The slots that were taken to point into the module.
    [[nodiscard]] const SlotValues& assumed() const { return assumed_; }

private:
    struct Unit {
        std::string bitcode;
        std::unique_ptr<llvm::Module> module;
    };

    [[nodiscard]] ByteSource bytes_near(std::uint64_t place) const;
    const std::vector<std::string>& names_in(std::uint64_t container);
    Unit& unit(std::uint64_t container);
    Binding through_slot(std::uint64_t slot);
    [[nodiscard]] bool is_variable(std::uint64_t address) const {
        return library_of(address) < files_.size() && file_of(address).is_variable(address);
    }

    std::vector<ModuleFile> files_;
    const SectionFacts& facts_;
    llvm::LLVMContext& context_;
    std::map<std::uint64_t, std::vector<std::string>> names_; ///< by their containers
    std::map<std::uint64_t, Unit> units_;
    llvm::DenseMap<const llvm::Module*, std::size_t> libraries_; ///< of those
    llvm::DenseMap<const llvm::GlobalValue*, Uses> uses_;
    SlotValues stubs_;
    SlotValues assumed_;
};

} // namespace halo::worker
