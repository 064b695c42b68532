#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

namespace halo::plugin {

/// What the plugin needs to know of the processor that a file is compiled for.
class Target {
public:
    /// Null for one that Halo does not support.
    static const Target* of(const llvm::Module& module);
    static const Target& of(const llvm::Function& function) { return *of(*function.getParent()); }

    struct Facts {
        std::uint64_t seccomp_call;
        std::uint64_t prctl_call;
        /// Assembly with one output.
        const char* set_to_zero;
        /// That an interpreter's loop can pass in registers to its helper, and back.
        unsigned most_live_values;
        bool splits_sums = false; ///< see plugin/split_sums.hpp
    };

    explicit Target(Facts facts) : facts(facts) {}
    virtual ~Target() = default;

    /// Whether the check and the runtime leave alone all that the function's callers may rely on.
    [[nodiscard]] virtual bool can_check(const llvm::Function& function) const = 0;
    /// Whether it was built against speculation at indirect branches.
    [[nodiscard]] virtual bool guards_branches(const llvm::Function& function) const = 0;
    /// The machine code at `entry` that jumps to `divert` with the gate's word, if any of its bits is set.
    [[nodiscard]] virtual llvm::Constant* check(const llvm::Module& module, llvm::Constant* entry,
                                                llvm::Constant* gate, llvm::Constant* divert) const = 0;
    /// One that has registers for so many arguments and results.
    [[nodiscard]] virtual llvm::CallingConv::ID convention_for(unsigned arguments,
                                                               unsigned results) const = 0;

    /// A global whose place only the linker knows: its slot in the GOT, or else where a call of it goes.
    struct Import {
        llvm::GlobalValue* global;
        bool by_slot;
    };
    /// What the record of `user` links to for each.
    [[nodiscard]] virtual llvm::SmallVector<llvm::Constant*> links_to(llvm::ArrayRef<Import> imports,
                                                                      llvm::Function& user) const = 0;

    const Facts facts;
};

const Target& x86_64_target();
const Target& aarch64_target();

inline const Target* Target::of(const llvm::Module& module) {
    const llvm::Triple& triple = module.getTargetTriple();
    if (!triple.isOSLinux() || module.getDataLayout().getPointerSize() != 8)
        return nullptr;
    return triple.getArch() == llvm::Triple::x86_64    ? &x86_64_target()
           : triple.getArch() == llvm::Triple::aarch64 ? &aarch64_target()
                                                       : nullptr;
}

/// `target - base - skip` as 32 bits that the static linker resolves.
inline llvm::Constant* offset(llvm::Constant* target, llvm::Constant* base, int skip = 0) {
    using llvm::ConstantExpr;
    llvm::Type* wide = llvm::Type::getInt64Ty(target->getContext());
    llvm::Constant* distance =
        ConstantExpr::getSub(ConstantExpr::getPtrToInt(target, wide), ConstantExpr::getPtrToInt(base, wide));
    return ConstantExpr::getTrunc(ConstantExpr::getSub(distance, llvm::ConstantInt::getSigned(wide, skip)),
                                  llvm::Type::getInt32Ty(target->getContext()));
}

} // namespace halo::plugin
