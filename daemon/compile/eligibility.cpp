#include "compile/eligibility.hpp"

#include "compile/program.hpp"
#include "compile/target.hpp"
#include "model/exclusion.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace halo::compile {
namespace {

/// Whether the labels that `value` is, or leads to, are used for nothing but jumps. If one is stored or
/// passed on, the other copy of the function could come to jump to it.
bool only_jumps(const Value& value, SmallPtrSetImpl<const Value*>& seen) {
    return !seen.insert(&value).second || all_of(value.users(), [&](const User* user) {
        if (const auto* table = dyn_cast<GlobalVariable>(user))
            return table->isConstant() && table->hasLocalLinkage() && only_jumps(*table, seen);
        return isa<IndirectBrInst>(user) ||
               (isa<Constant, GetElementPtrInst, LoadInst, PHINode, SelectInst, CastInst>(user) &&
                only_jumps(*user, seen));
    });
}

bool keeps_labels_to_itself(const Function& function) {
    SmallPtrSet<const Value*, 32> seen;
    const bool jumps = any_of(instructions(function), IsaPred<IndirectBrInst>);
    return !jumps || all_of(function, [&](const BasicBlock& block) {
        const BlockAddress* label = BlockAddress::lookup(&block);
        return !label || only_jumps(*label, seen);
    });
}

/// Assembly means the same anywhere if it has no directive or call, and names no symbol, segment or stack
/// slot.
bool is_plain(const InlineAsm& assembly) {
    static const Regex tied(R"([.@]|call|[er][sb]p|[fg]s:|rip *\+ *[a-z_])"
                            R"(|(^|[^0-9a-z_])[a-z_][0-9a-z_+-]*(:|\(%rip\)))",
                            Regex::IgnoreCase);
    return !tied.match(assembly.getAsmString());
}

/// How such a value is passed depends on the CPU that the code is compiled for.
bool passes_wide_vectors(const FunctionType& type) {
    const auto is_wide = [](const auto& self, const Type* each) -> bool {
        return (each->isVectorTy() && each->getPrimitiveSizeInBits() > 128) ||
               any_of(each->subtypes(), [&](const Type* part) { return self(self, part); });
    };
    return is_wide(is_wide, &type);
}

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

bool computes_with_floats(const Instruction& instruction) {
    const auto is_float = [](const Value* value) { return value->getType()->isFPOrFPVectorTy(); };
    return isa<BinaryOperator, CastInst, CmpInst, IntrinsicInst>(instruction) &&
           !isa<BitCastInst>(instruction) &&
           (is_float(&instruction) || any_of(instruction.operand_values(), is_float));
}

/// Some conventions save vector registers, as wide as each side was compiled for.
bool is_portable(CallingConv::ID convention) {
    return is_contained({CallingConv::C, CallingConv::Fast, CallingConv::Cold, CallingConv::PreserveMost,
                         CallingConv::PreserveNone, CallingConv::Win64, CallingConv::X86_64_SysV},
                        convention);
}

const char* float_obstacle(const Instruction& instruction, FloatMode mode) {
    if (mode == FloatMode::Relaxed)
        return nullptr;
    // New code folds constants in the default mode, and may raise flags in a branch that is not taken.
    if (computes_with_floats(instruction) &&
        instruction.getFunction()->hasFnAttribute(float_environment_attribute))
        return "computes with floats in a program that changes or reads the floating-point environment; set "
               "tune.float = \"relaxed\"";
    const FastMathFlags flags =
        isa<FPMathOperator>(instruction) ? instruction.getFastMathFlags() : FastMathFlags();
    if (flags.allowReassoc() || flags.allowReciprocal() || flags.approxFunc() ||
        may_reorder_sums(instruction))
        return "was built with -ffast-math or a pragma that lets results vary; set tune.float = \"relaxed\"";
    if (mode == FloatMode::Exact && flags.allowContract() && has_fma(*instruction.getFunction()))
        return "was built with -ffp-contract=fast, which lets results vary; set tune.float = \"contract\"";
    return nullptr;
}

const char* call_obstacle(const CallBase& call) {
    if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
        return is_plain(*assembly) && !isa<CallBrInst>(call) ? nullptr
                                                             : "has inline assembly that cannot move";
    const StringRef callee = call.getCalledOperand()->getName();
    if (callee.starts_with("llvm.")) {
        const bool sees_frames = callee.contains("returnaddress") ||
                                 callee.starts_with("llvm.frameaddress") ||
                                 (callee.starts_with("llvm.eh.") && !callee.starts_with("llvm.eh.typeid"));
        if (sees_frames)
            return "looks at its own stack frame";
        if (callee.starts_with("llvm.coro."))
            return "handles a coroutine; build it with -O1 or more, and without -flto=thin";
        return callee.contains(".type.") ? "was built for control-flow integrity" : nullptr;
    }
    if (callee == "vfork" || callee == "fesetround" || callee == "fesetenv")
        return "calls vfork or changes the rounding mode";
    if (is_contained({"dlopen", "dlmopen", "dlsym", "dlvsym"}, callee))
        return "calls the loader, whose answer depends on where the call comes from";
    if (!is_portable(call.getCallingConv()))
        return "uses a calling convention that depends on the CPU";
    return passes_wide_vectors(*call.getFunctionType()) ? "passes a wide vector by value" : nullptr;
}

} // namespace

std::string obstacle(const Function& function, const Job& job) {
    if (is_excluded(job.exclude, function.getName().str()))
        return "is excluded by tune.exclude";
    if (function.hasFnAttribute(Attribute::Naked) || function.hasFnAttribute(Attribute::StrictFP) ||
        function.hasFnAttribute("split-stack") || function.hasFnAttribute("no_caller_saved_registers") ||
        !has_feature(function, "sse2") || !is_portable(function.getCallingConv()))
        return "has attributes that new code cannot keep";
    if (function.hasFnAttribute("instrument-function-entry-inlined") ||
        function.hasFnAttribute("fentry-call"))
        return "was built with -pg, and new code would be missing from the profile";
    if (passes_wide_vectors(*function.getFunctionType()))
        return "takes or returns a wide vector by value";
    if (!keeps_labels_to_itself(function))
        return "stores the addresses of its labels";
    for (const Instruction& instruction : instructions(function)) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        if (const char* found = call ? call_obstacle(*call) : nullptr)
            return found;
        if (const char* found = float_obstacle(instruction, job.float_mode))
            return found;
    }
    return "";
}

bool is_allocator(const Function& function) {
    const StringRef name = function.getName();
    return function.hasFnAttribute("alloc-family") || name.starts_with("_Znw") || name.starts_with("_Zna") ||
           name.starts_with("_Zdl") || name.starts_with("_Zda") ||
           is_contained(
               {"malloc", "calloc", "realloc", "free", "aligned_alloc", "memalign", "posix_memalign"}, name);
}

} // namespace halo::compile
