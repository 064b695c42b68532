#include "shim/processor/target.hpp"

#include "shim/abi/ir.hpp"
#include "shim/processor/x86_64/file.hpp"

using namespace llvm;

namespace halo::plugin {
namespace {

class X86Target final : public Target {
public:
    X86Target()
        : Target({.seccomp_call = 317,
                  .prctl_call = 157,
                  .set_to_zero = "xorl $0, $0",
                  .most_live_values = 10}) {}

    /// They use r10, r11 and rax.
    [[nodiscard]] bool can_check(const Function& function) const override {
        return !function.hasFnAttribute("no_caller_saved_registers");
    }

    [[nodiscard]] bool guards_branches(const Function& function) const override {
        return features_of(function).contains("+retpoline") || features_of(function).contains("+lvi-cfi");
    }

    //   entry: mov  gate(%rip), %r11
    //          test %r11b, %r11b
    //          jnz  divert
    //
    // Under -fcf-protection the entry and the body, which the harness calls, both start with endbr64.
    [[nodiscard]] Constant* check(const Module& module, Constant* entry, Constant* gate,
                                  Constant* divert) const override {
        SmallVector<Constant*> code;
        int size = 0;
        const auto bytes = [&](StringRef more) {
            code.push_back(ConstantDataArray::getString(module.getContext(), more, false));
            size += static_cast<int>(more.size());
        };
        const auto distance_to = [&](Constant* target) { code.push_back(offset(target, entry, size += 4)); };
        const StringRef landing =
            module.getModuleFlag("cf-protection-branch") ? abi::x86_64::gate_landing : "";
        bytes(landing);
        bytes(abi::x86_64::gate_load);
        distance_to(gate);
        bytes("\x45\x84\xdb\x0f\x85");
        distance_to(divert);
        bytes(landing);
        return ConstantStruct::getAnon(code, true);
    }

    /// The usual convention has registers for six arguments and, in LLVM, for three results.
    [[nodiscard]] CallingConv::ID convention_for(unsigned arguments, unsigned results) const override {
        return arguments <= 6 && results <= 3 ? CallingConv::C : CallingConv::X86_RegCall;
    }

    [[nodiscard]] SmallVector<Constant*> links_to(ArrayRef<Import> imports,
                                                  Function& /*user*/) const override {
        return to_vector(map_range(imports, [](const Import& each) -> Constant* {
            if (each.by_slot)
                return slot_of(*each.global);
            return each.global->isDSOLocal() ? static_cast<Constant*>(each.global)
                                             : DSOLocalEquivalent::get(each.global);
        }));
    }

private:
    /// The assembly printer turns an offset to such a constant into one to the symbol's slot in the GOT.
    static Constant* slot_of(GlobalValue& global) {
        const std::string name = ("halo.got." + global.getName()).str();
        if (GlobalVariable* existing = global.getParent()->getNamedGlobal(name))
            return existing;
        auto* created = new GlobalVariable(*global.getParent(), global.getType(), true,
                                           GlobalValue::PrivateLinkage, &global, name);
        created->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
        return created;
    }
};

} // namespace

const Target& x86_64_target() {
    static const X86Target target;
    return target;
}

} // namespace halo::plugin
