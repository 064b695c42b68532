#include "worker/load/target.hpp"

#include "model/knob_table.hpp"
#include "processor/backend.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::worker {
namespace {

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
    const Backend& backend = Backend::of(*call.getFunction());
    IRBuilder<> builder(&call);
    const SmallVector<Value*> arguments(call.args());
    if (call.getIntrinsicID() == Intrinsic::fmuladd) {
        builder.setFastMathFlags(call.getFastMathFlags());
        return backend.fuses(*call.getFunction()) && is_float_or_double(*call.getType()->getScalarType())
                   ? builder.CreateFMA(arguments[0], arguments[1], arguments[2])
                   : builder.CreateFAdd(builder.CreateFMul(arguments[0], arguments[1]), arguments[2]);
    }
    if (is_contained({Intrinsic::maxnum, Intrinsic::minnum}, call.getIntrinsicID()))
        return backend.pin_extremum(call);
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

} // namespace

void pin_float_results(Function& function, bool was_optimized) {
    const Backend& backend = Backend::of(function);
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
        if (isa<FPMathOperator>(instruction) && !backend.fuses(function))
            instruction.setHasAllowContract(false);
        auto* call = dyn_cast<IntrinsicInst>(&instruction);
        Value* pinned = call ? pin_intrinsic(*call)
                        : isa<FPToSIInst, FPToUIInst>(instruction) &&
                                is_float_or_double(*instruction.getOperand(0)->getType())
                            ? backend.pin_conversion(cast<CastInst>(instruction), was_optimized)
                            : nullptr;
        if (pinned) {
            instruction.replaceAllUsesWith(pinned);
            instruction.eraseFromParent();
        }
    }
}

const Processor& host_processor() {
    static const Processor own = Backend::native().this_processor();
    return own;
}

void retarget(Module& module, const Job& job) {
    const Configuration& configuration = job.configuration;
    const Processor& processor = job.processor ? *job.processor : host_processor();
    FastMathFlags freedom;
    freedom.setAllowContract(knob_value(configuration, "fma"));
    freedom.setAllowReassoc(knob_value(configuration, "reassociate"));
    freedom.setNoSignedZeros(freedom.allowReassoc());

    for (Function& function : module) {
        if (function.isDeclaration())
            continue;
        if (knob_value(configuration, "native")) {
            Backend::of(module).retarget(function, processor);
            function.addFnAttr("tune-cpu",
                               knob_value(configuration, "native") == 1 ? processor.name : "generic");
        }
        if (const int width = knob_value(configuration, "vector_width"))
            function.addFnAttr("prefer-vector-width", std::to_string(width));
        for (Instruction& instruction : instructions(function))
            if (isa<FPMathOperator>(instruction) && freedom.any())
                instruction.setFastMathFlags(instruction.getFastMathFlags() | freedom);
    }
}

} // namespace halo::worker
