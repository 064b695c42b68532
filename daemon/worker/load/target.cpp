#include "worker/load/target.hpp"

#include "model/knob_table.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/TargetParser/Host.h>

#include <set>

using namespace llvm;

namespace halo::worker {
namespace {

bool is_float_or_double(const Type& type) {
    return type.isFloatTy() || type.isDoubleTy();
}

/// What libm computes, to within its own rounding.
bool is_inexact(Intrinsic::ID id) {
    return is_contained({Intrinsic::sin, Intrinsic::cos, Intrinsic::tan, Intrinsic::asin, Intrinsic::acos,
                         Intrinsic::atan, Intrinsic::atan2, Intrinsic::sinh, Intrinsic::cosh, Intrinsic::tanh,
                         Intrinsic::sincos, Intrinsic::exp, Intrinsic::exp2, Intrinsic::exp10, Intrinsic::log,
                         Intrinsic::log2, Intrinsic::log10, Intrinsic::pow, Intrinsic::powi},
                        id);
}

/// Returns what replaces the call, if anything does.
Value* pin_intrinsic(IntrinsicInst& call) {
    IRBuilder<> builder(&call);
    const SmallVector<Value*> arguments(call.args());
    if (call.getIntrinsicID() == Intrinsic::fmuladd) {
        builder.setFastMathFlags(call.getFastMathFlags());
        return has_fma(*call.getFunction()) && is_float_or_double(*call.getType()->getScalarType())
                   ? builder.CreateFMA(arguments[0], arguments[1], arguments[2])
                   : builder.CreateFAdd(builder.CreateFMul(arguments[0], arguments[1]), arguments[2]);
    }
    if (is_contained({Intrinsic::maxnum, Intrinsic::minnum}, call.getIntrinsicID()) &&
        !call.hasNoSignedZeros() && PatternMatch::match(arguments[1], PatternMatch::m_AnyZeroFP())) {
        // As maxsd and minsd do, this yields the constant for either zero.
        const auto keeps =
            call.getIntrinsicID() == Intrinsic::maxnum ? FCmpInst::FCMP_OGT : FCmpInst::FCMP_OLT;
        return builder.CreateSelect(builder.CreateFCmp(keeps, arguments[0], arguments[1]), arguments[0],
                                    arguments[1]);
    }
    if (!is_inexact(call.getIntrinsicID()) || (isa<FPMathOperator>(call) && call.hasApproxFunc()))
        return nullptr;
    // An argument that becomes a constant must not have the call folded, or pow(x, 2) turned into x * x. The
    // vectorizer drops this attribute, which matters only for pow.
    call.addFnAttr(Attribute::NoBuiltin);
    if (call.getIntrinsicID() != Intrinsic::pow || !is_float_or_double(*call.getType()))
        return nullptr;
    CallInst* opaque =
        builder.CreateCall(call.getModule()->getOrInsertFunction(call.getType()->isFloatTy() ? "powf" : "pow",
                                                                 call.getFunctionType()),
                           arguments);
    opaque->setAttributes(call.getAttributes());
    opaque->setDoesNotAccessMemory();
    opaque->setDoesNotThrow();
    return opaque;
}

/// Without AVX-512, a conversion goes through a wide signed integer, so a negative value wraps around. The
/// standard does not promise that, but programs rely on it.
Value* pin_conversion(CastInst& conversion) {
    Value* real = conversion.getOperand(0);
    if (!is_float_or_double(*real->getType()) || has_feature(*conversion.getFunction(), "avx512f"))
        return nullptr;
    IRBuilder<> builder(&conversion);
    Type* type = conversion.getType();
    const unsigned bits = type->getIntegerBitWidth();
    if (bits < 32)
        return builder.CreateTrunc(builder.CreateFPToSI(real, builder.getInt32Ty()), type);
    if (isa<FPToSIInst>(conversion) || bits > 64)
        return nullptr;
    Value* wide = builder.CreateFPToSI(real, builder.getInt64Ty());
    return bits < 64 ? builder.CreateTrunc(wide, type)
                     : builder.CreateSelect(builder.CreateFCmpOLT(real, ConstantFP::getZero(real->getType())),
                                            wide, builder.CreateFPToUI(real, type));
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
        Value* pinned = call ? pin_intrinsic(*call)
                        : isa<FPToSIInst, FPToUIInst>(instruction)
                            ? pin_conversion(cast<CastInst>(instruction))
                            : nullptr;
        if (pinned) {
            instruction.replaceAllUsesWith(pinned);
            instruction.eraseFromParent();
        }
    }
}

Processor host_processor() {
    // Each feature is named, since a VM's CPU model may imply some that the guest cannot use.
    std::set<std::string> features;
    for (const auto& [name, present] : sys::getHostCPUFeatures()) {
        // The extra registers of APX would change the convention of internal calls.
        const bool usable = present && name != "egpr" && name != "push2pop2" && name != "ppx";
        features.insert((usable ? "+" : "-") + name.str());
    }
    // Turning a feature on brings those that it needs along, so all of that comes first.
    return {sys::getHostCPUName().str(), join(features, ",")};
}

void retarget(Module& module, const Job& job) {
    const Configuration& configuration = job.configuration;
    const auto [processor, features] = job.processor ? *job.processor : host_processor();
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
            function.addFnAttr("target-cpu", processor);
            function.addFnAttr("tune-cpu", knob_value(configuration, "native") == 1 ? processor : "generic");
        }
        if (const int width = knob_value(configuration, "vector_width"))
            function.addFnAttr("prefer-vector-width", std::to_string(width));
        for (Instruction& instruction : instructions(function))
            if (isa<FPMathOperator>(instruction) && freedom.any())
                instruction.setFastMathFlags(instruction.getFastMathFlags() | freedom);
    }
}

} // namespace halo::worker
