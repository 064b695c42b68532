#pragma once

#include "model/job.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace llvm {
class IntrinsicInst;
class TargetPassConfig;
} // namespace llvm

namespace halo::worker {

struct DoorCode;
struct Relocations;

/// How the code of a record finds a thread-local.
struct ThreadLocalAccess {
    std::optional<std::uint64_t>
        block_slot; ///< holds the number of a block; else the base is the thread pointer
    std::optional<std::uint64_t> offset_slot; ///< holds an offset to add
    std::int64_t offset = 0;
    const char* read_base = nullptr; ///< assembly that yields the thread pointer, or the table of blocks
};

/// What the worker needs to know of the processor that it compiles for, which need not be its own.
class Backend {
public:
    /// Throws for a processor that Halo does not support.
    static const Backend& of(const llvm::Module& module);
    static const Backend& of(const llvm::Function& function) { return of(*function.getParent()); }
    static const Backend& native();

    using Names = llvm::ArrayRef<llvm::StringRef>;
    struct Facts {
        const char* least_cpu;
        const char* read_stack_pointer;
        const char* frame_pointer; ///< as a clobber
        /// Families of its intrinsics that only compute on their operands, and those of their members that do
        /// more.
        Names intrinsics;
        Names intrinsic_exceptions;
        /// Flags of a file that act only through attributes, and attributes that a copy keeps.
        Names idle_flags;
        Names known_attributes;
        /// These harden code, and need nothing from outside it. New code has a flag if any member's file
        /// does, and the functions that Halo adds have the features and attributes of the root.
        Names hardening_flags;
        Names hardening_features;
        Names hardening_attributes;
        /// Its vectorizer undoes the fused multiply-adds of a sum, also when a link runs it.
        bool splits_sums = false;
    };

    explicit Backend(Facts facts) : facts(facts) {}
    virtual ~Backend() = default;

    /// Registers it with LLVM.
    virtual void initialize() const = 0;
    /// For native(), and before the sandbox.
    [[nodiscard]] virtual Processor this_processor() const = 0;
    /// Lets a function use the instructions of this processor.
    virtual void retarget(llvm::Function& function, const Processor& processor) const = 0;

    /// Why a function cannot be recompiled, or null.
    [[nodiscard]] virtual const char* obstacle(const llvm::Function& function) const = 0;
    /// Whether a call of inline assembly means the same with any registers, in any frame and on any CPU. That
    /// is known only of instructions that touch nothing but what their constraints declare.
    [[nodiscard]] virtual bool is_movable_assembly(const llvm::CallBase& call) const = 0;

    /// Whether the build made one instruction of a multiplication and an addition that it was free to fuse.
    [[nodiscard]] virtual bool fuses(const llvm::Function& function) const = 0;
    /// Whether the sign of zero is known that the build's fmax or fmin yields against a constant.
    [[nodiscard]] virtual bool knows_zero(const llvm::Function& function) const = 0;
    /// These spell out what the build's instruction yields where LLVM leaves that open, or return null.
    virtual llvm::Value* pin_extremum(llvm::IntrinsicInst& call) const = 0;
    virtual llvm::Value* pin_conversion(llvm::CastInst& conversion, bool was_optimized) const = 0;
    /// The same for all else, once Halo's own analyses are over.
    virtual void pin_rest(llvm::Function& function) const = 0;

    /// `room` is a local of 32 bits.
    virtual llvm::Value* is_in_another_mode(llvm::IRBuilder<>& builder, FloatUse use,
                                            llvm::Value* room) const = 0;
    /// The address of the word that canaries are copies of.
    virtual llvm::Value* canary_reference(llvm::IRBuilder<>& builder) const = 0;
    /// From the first 40 bytes of an accessor. Nothing if it has another form.
    [[nodiscard]] virtual std::optional<ThreadLocalAccess> decode_accessor(llvm::StringRef code,
                                                                           std::uint64_t address) const = 0;

    /// These come last.
    virtual void prepare_to_emit(llvm::Module& module) const = 0;
    virtual void add_machine_passes(llvm::TargetPassConfig& passes) const = 0;

    [[nodiscard]] virtual const DoorCode& door_code() const = 0;
    [[nodiscard]] virtual const Relocations& relocations() const = 0;

    const Facts facts;
};

const Backend& x86_64_backend();
const Backend& aarch64_backend();

bool has_feature(const llvm::Function& function, llvm::StringRef feature);
/// These override those that it has. Each starts with + or -.
void add_features(llvm::Function& function, const llvm::Twine& features);

inline bool is_float_or_double(const llvm::Type& type) {
    return type.isFloatTy() || type.isDoubleTy();
}

} // namespace halo::worker
