#include "shim/processor/target.hpp"

#include "shim/abi/ir.hpp"
#include "shim/processor/aarch64/file.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

using namespace llvm;

namespace halo::plugin {
namespace {

class ArmTarget final : public Target {
public:
    /// Eight registers take arguments and, in LLVM, results, of which the outcome is one.
    ArmTarget()
        : Target({.seccomp_call = 277,
                  .prctl_call = 167,
                  .set_to_zero = "mov ${0:w}, wzr",
                  .most_live_values = 7,
                  .splits_sums = true}) {}

    /// They use x9 to x17, and read their own code. A system call clears the upper parts of SVE's registers
    /// and ends SME's streaming mode.
    [[nodiscard]] bool can_check(const Function& function) const override {
        const auto rules_it_out = [](StringRef feature) {
            return (feature.starts_with("+reserve-") && feature != "+reserve-x18") ||
                   feature.starts_with("+call-saved-") || feature == "+execute-only";
        };
        const auto is_of_sme = [](const Attribute& each) {
            return each.isStringAttribute() && each.getKindAsString().starts_with("aarch64_");
        };
        return none_of(split(features_of(function), ','), rules_it_out) &&
               none_of(function.getAttributes().getFnAttrs(), is_of_sme) &&
               none_of(function.getFunctionType()->subtypes(),
                       [](const Type* type) { return type->isScalableTy(); });
    }

    [[nodiscard]] bool guards_branches(const Function& function) const override {
        return features_of(function).contains("+harden-sls-retbr");
    }

    /// The check takes the function's address, so under BTI the code generator starts the body with a landing
    /// pad too.
    [[nodiscard]] Constant* check(const Module& module, Constant* entry, Constant* gate,
                                  Constant* divert) const override {
        using abi::aarch64::check;
        return ConstantStruct::getAnon({ConstantDataArray::get(module.getContext(), ArrayRef(check)),
                                        offset(gate, entry, sizeof check),
                                        offset(divert, entry, sizeof check)},
                                       true);
    }

    [[nodiscard]] CallingConv::ID convention_for(unsigned /*arguments*/,
                                                 unsigned /*results*/) const override {
        return CallingConv::C;
    }

    /// The witnesses make up a function, which the linker drops with `user`.
    [[nodiscard]] SmallVector<Constant*> links_to(ArrayRef<Import> imports, Function& user) const override {
        if (imports.empty())
            return {};
        LLVMContext& context = user.getContext();
        IRBuilder<> builder(context);
        Function* witnesses = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                               GlobalValue::PrivateLinkage, "halo.ref", user.getParent());
        witnesses->setComdat(user.getComdat());
        witnesses->setSection(abi::aarch64::witness_section);
        witnesses->setMetadata(LLVMContext::MD_associated, MDNode::get(context, ValueAsMetadata::get(&user)));
        for (const auto kind : {Attribute::Naked, Attribute::NoInline, Attribute::NoUnwind})
            witnesses->addFnAttr(kind);
        builder.SetInsertPoint(BasicBlock::Create(context, "", witnesses));

        SmallVector<Constant*> links;
        for (std::uint64_t size = 0; const auto& [global, by_slot] : imports) {
            // With two registers, no linker rewrites the pair. The brackets keep a name such as b0 from being
            // a register.
            const char* code = by_slot ? "adrp x0, :got:$0\nldr x1, [x0, :got_lo12:$0]" : "bl ($0)";
            builder.CreateCall(
                InlineAsm::get(FunctionType::get(builder.getVoidTy(), global->getType(), false), code, "S",
                               true),
                global);
            links.push_back(ConstantExpr::getInBoundsGetElementPtr(builder.getInt8Ty(), witnesses,
                                                                   builder.getInt64(size)));
            size += by_slot ? 8 : 4;
        }
        builder.CreateUnreachable();
        return links;
    }
};

} // namespace

const Target& aarch64_target() {
    static const ArmTarget target;
    return target;
}

} // namespace halo::plugin
