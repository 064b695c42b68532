#include "compile/target.hpp"

#include "model/knob_table.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/TargetParser/Host.h>

#include <set>

using namespace llvm;

namespace halo::compile {
namespace {

/// Names each feature, since a VM's CPU model may imply some that the guest cannot use.
std::string host_features() {
    std::set<std::string> features;
    for (const auto& [name, present] : sys::getHostCPUFeatures()) {
        // The extra registers of APX would change the convention of internal calls.
        const bool usable = present && name != "egpr" && name != "push2pop2" && name != "ppx";
        features.insert((usable ? "+" : "-") + name.str());
    }
    // Turning a feature off takes those that depend on it along, so all of that comes first.
    return join(reverse(features), ",");
}

} // namespace

bool has_feature(const Function& function, StringRef feature) {
    return is_contained(split(function.getFnAttribute("target-features").getValueAsString(), ','),
                        ("+" + feature).str());
}

bool has_fma(const Function& function) {
    return has_feature(function, "fma") || has_feature(function, "fma4");
}

void pin_float_results(Function& function) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
        if (isa<FPMathOperator>(instruction) && !has_fma(function))
            instruction.setHasAllowContract(false);
        auto* call = dyn_cast<IntrinsicInst>(&instruction);
        if (!call || call->getIntrinsicID() != Intrinsic::fmuladd)
            continue;
        IRBuilder<> builder(call);
        builder.setFastMathFlags(call->getFastMathFlags());
        Value* a = call->getArgOperand(0);
        Value* b = call->getArgOperand(1);
        Value* c = call->getArgOperand(2);
        const Type* type = call->getType()->getScalarType();
        const bool fused = has_fma(function) && (type->isFloatTy() || type->isDoubleTy());
        call->replaceAllUsesWith(fused ? builder.CreateFMA(a, b, c)
                                       : builder.CreateFAdd(builder.CreateFMul(a, b), c));
        call->eraseFromParent();
    }
}

void retarget(Module& module, const Configuration& configuration) {
    const std::string features = host_features();
    FastMathFlags freedom;
    freedom.setAllowContract(knob_value(configuration, "fma"));
    freedom.setAllowReassoc(knob_value(configuration, "reassociate"));
    freedom.setNoSignedZeros(freedom.allowReassoc());

    for (Function& function : module) {
        if (function.isDeclaration())
            continue;
        if (knob_value(configuration, "native")) {
            // A function that was built for more than this CPU has is never called, but must still compile.
            std::string all = features;
            for (const StringRef own :
                 split(function.getFnAttribute("target-features").getValueAsString(), ','))
                if (own.starts_with("+"))
                    all += ("," + own).str();
            function.addFnAttr("target-features", all);
            function.addFnAttr("target-cpu", sys::getHostCPUName());
            function.addFnAttr("tune-cpu",
                               knob_value(configuration, "native") == 1 ? sys::getHostCPUName() : "generic");
        }
        if (const int width = knob_value(configuration, "vector_width"))
            function.addFnAttr("prefer-vector-width", std::to_string(width));
        for (Instruction& instruction : instructions(function))
            if (isa<FPMathOperator>(instruction) && freedom.any())
                instruction.setFastMathFlags(instruction.getFastMathFlags() | freedom);
    }
}

} // namespace halo::compile
