#include "worker/extract/float_choices.hpp"

#include "processor/backend.hpp"
#include "shim/abi/choices.hpp"
#include "shim/abi/ir.hpp"
#include "worker/extract/float_mode.hpp"
#include "worker/extract/link_time.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownFPClass.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned most_followed_values = 200;

/// `#pragma clang loop vectorize` and `omp simd` let the compiler choose the order of a sum.
bool may_reorder_sums(const Instruction& instruction) {
    MDNode* hints = instruction.getMetadata(LLVMContext::MD_loop);
    const auto above = [&](StringRef name, uint64_t least) {
        const MDNode* hint = findOptionMDForLoopID(hints, name);
        return hint && mdconst::extract<ConstantInt>(hint->getOperand(1))->getZExtValue() > least;
    };
    return hints && (above("llvm.loop.vectorize.enable", 0) || above("llvm.loop.vectorize.width", 1)) &&
           any_of(instructions(*instruction.getFunction()), [](const Instruction& each) {
               return isa<PHINode>(each) && each.getType()->isFloatingPointTy();
           });
}

bool ignores_special_values(const Function& function) {
    return any_of(ArrayRef<StringRef>{"no-signed-zeros-fp-math", "no-nans-fp-math", "no-infs-fp-math"},
                  [&](StringRef name) { return function.getFnAttribute(name).getValueAsString() == "true"; });
}

bool is_fmax_or_fmin(const Value& value) {
    const auto* call = dyn_cast<IntrinsicInst>(&value);
    return call && is_contained({Intrinsic::maxnum, Intrinsic::minnum}, call->getIntrinsicID());
}

/// Follows a reduction round its loop.
bool may_be(FPClassTest kind, const Value& value, const DataLayout& layout,
            SmallPtrSetImpl<const Value*>& seen) {
    if (!isa<PHINode>(value) && !is_fmax_or_fmin(value))
        return !computeKnownFPClass(&value, layout, kind).isKnownNever(kind);
    return seen.insert(&value).second &&
           any_of(cast<User>(value).operand_values(), [&](const Value* operand) {
               return !isa<Function>(operand) && may_be(kind, *operand, layout, seen);
           });
}

/// For wider types the code generator calls libm's fmax, which has its own choice of zero.
bool has_known_zero(const Instruction& instruction) {
    const Function& function = *instruction.getFunction();
    return is_float_or_double(*instruction.getType()->getScalarType()) &&
           Backend::of(function).knows_zero(function);
}

/// Which of two zeros fmax yields may depend on the order in which the code generator got them.
bool may_pick_either_zero(const Instruction& instruction) {
    if (!is_fmax_or_fmin(instruction) ||
        (isa<Constant>(instruction.getOperand(1)) && has_known_zero(instruction)))
        return false;
    const auto may = [&](unsigned operand, FPClassTest kind) {
        SmallPtrSet<const Value*, 8> seen;
        return may_be(kind, *instruction.getOperand(operand), instruction.getDataLayout(), seen);
    };
    return (may(0, fcNegZero) && may(1, fcPosZero)) || (may(0, fcPosZero) && may(1, fcNegZero));
}

/// Some CPUs have instructions for these, which round and flush otherwise than the library's routines.
bool is_narrow_float(const Value* value) {
    return value->getType()->getScalarType()->is16bitFPTy();
}

bool has_float_operand(const Instruction& instruction) {
    return any_of(instruction.operand_values(),
                  [](const Value* each) { return each->getType()->isFPOrFPVectorTy(); });
}

/// What libm computes, to within its own rounding.
bool is_inexact_call(const Instruction& instruction) {
    static const Regex inexact(
        R"(^(llvm\.)?(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p)?|powi?|)"
        R"(cbrt|hypot|erfc?|[lt]gamma)([fl]?$|\.))");
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call && call->getCalledFunction() && has_float_operand(*call) &&
           inexact.match(call->getCalledFunction()->getName());
}

/// Whether no inlining can make a value constant, since it comes from a volatile or changes round a loop.
bool stays_variable(const Value& value) {
    SetVector<const Value*> sources;
    sources.insert(&value);
    for (std::size_t i = 0; i < sources.size() && i < most_followed_values; ++i) {
        const auto* source = dyn_cast<Instruction>(sources[i]);
        if (!source || (isa<CallBase>(source) && !isa<IntrinsicInst>(source)))
            continue;
        const auto feeds_back = [&](const Value* next) {
            return isa<BinaryOperator, GetElementPtrInst>(next) &&
                   is_contained(cast<User>(next)->operand_values(), source);
        };
        if (source->isVolatile() || (isa<PHINode>(source) && any_of(source->operand_values(), feeds_back)))
            return true;
        sources.insert_range(source->operand_values());
    }
    return false;
}

/// With a constant for an argument, pow(x, 2) becomes a product, and any call may be worked out by the
/// compiler.
bool may_be_rewritten(const Instruction& instruction) {
    return is_inexact_call(instruction) && any_of(cast<CallBase>(instruction).args(), [](const Value* each) {
               return !isa<Constant>(each) && !stays_variable(*each);
           });
}

const char* instruction_obstacle(const ProgramFile& program, const Instruction& instruction, FloatMode mode) {
    if (!has_float_operand(instruction) && !instruction.getType()->isFPOrFPVectorTy() &&
        !instruction.hasMetadata(LLVMContext::MD_loop))
        return nullptr;
    const Function& function = *instruction.getFunction();
    if (computes_with_floats(instruction)) {
        // Such a program may change the mode in the middle of new code, or see flags that it raises ahead of
        // time.
        if (function.hasFnAttribute(float_environment_attribute))
            return "computes with floats in a program that changes or reads the floating-point environment; "
                   "set "
                   "tune.float = \"relaxed\"";
        if (is_narrow_float(&instruction) || any_of(instruction.operand_values(), is_narrow_float))
            return "computes with 16-bit floats, whose results depend on the CPU; set tune.float = "
                   "\"relaxed\"";
    }
    const FastMathFlags flags =
        isa<FPMathOperator>(instruction) ? instruction.getFastMathFlags() : FastMathFlags();
    if (flags.allowReassoc() || flags.allowReciprocal() || flags.approxFunc() ||
        may_reorder_sums(instruction) || (flags.any() && ignores_special_values(function)))
        return "was built with -ffast-math or a pragma that lets results vary; set tune.float = \"relaxed\"";
    if (mode == FloatMode::Exact && flags.allowContract() && Backend::of(function).fuses(function))
        return "was built with -ffp-contract=fast, which lets results vary; set tune.float = \"contract\"";
    if (may_pick_either_zero(instruction))
        return "uses fmax or fmin, whose sign of zero the build chose; set tune.float = \"relaxed\"";
    if (function.hasFnAttribute(abi::vector_library_attribute) ||
        (program.file_of(*instruction.getFunction()).imports_vector_library() &&
         is_inexact_call(instruction)))
        return "may call a vector library, whose last bits differ from libm's; set tune.float = \"relaxed\"";
    return nullptr;
}

/// Whether the link may have chosen a result in the function, or in one that it inlined there. Calling the
/// latter's own code would not bring that choice back.
bool link_may_have_chosen(ProgramFile& program, const Function& function, ArrayRef<const Function*> joined,
                          FloatMode mode) {
    return any_of(joined, [&](const Function* part) {
        return any_of(instructions(*part), [&](const Instruction& each) {
            return may_be_rewritten(each) || (function.hasMinSize() && is_fmax_or_fmin(each)) ||
                   instruction_obstacle(program, each, mode);
        });
    });
}

bool is_fused(const Instruction& instruction) {
    const auto* call = dyn_cast<IntrinsicInst>(&instruction);
    return call && call->getIntrinsicID() == Intrinsic::fmuladd;
}

/// Nothing tells what a link's vectorizer did, with a loop from one function and a product from another.
bool may_have_split_sums(const Function& function, ArrayRef<const Function*> joined) {
    const auto fuses = [](const Function* each) { return any_of(instructions(*each), is_fused); };
    if (function.hasFnAttribute(split_sums_attribute))
        return fuses(&function);
    return Backend::of(function).facts.splits_sums && any_of(joined, fuses) &&
           any_of(make_pointee_range(joined), has_loop);
}

} // namespace

const char* float_obstacle(ProgramFile& program, const Function& function, FloatMode mode) {
    if (mode == FloatMode::Relaxed)
        return nullptr;
    for (const Instruction& instruction : instructions(function))
        if (const char* found = instruction_obstacle(program, instruction, mode))
            return found;
    const auto joined = joined_by_link(program, function);
    if (mode == FloatMode::Exact && may_have_split_sums(function, joined))
        return "has a sum of products that the build may have fused only in part; build it with "
               "-ffp-contract=off, or set tune.float = \"contract\"";
    if (link_may_have_chosen(program, function, joined, mode))
        return "was built with -flto, and the link may have rewritten its calls of libm; set tune.float = "
               "\"relaxed\"";
    return nullptr;
}

} // namespace halo::worker
