#include "worker/extract/eligibility.hpp"

#include "model/exclusion.hpp"
#include "processor/backend.hpp"
#include "shim/abi/choices.hpp"
#include "worker/extract/float_choices.hpp"
#include "worker/extract/intrinsics.hpp"
#include "worker/extract/link_time.hpp"
#include "worker/extract/protections.hpp"
#include "worker/extract/stack_wipes.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace halo::worker {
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

/// Whether a value is, or is a table of, labels of another function, as it is once the build has inlined code
/// that reads that function's table.
bool holds_foreign_label(const Value& value, const Function& function) {
    if (const auto* label = dyn_cast<BlockAddress>(&value))
        return label->getFunction() != &function;
    return isa<Constant>(value) && !isa<GlobalValue>(value) &&
           any_of(cast<Constant>(value).operand_values(),
                  [&](const Value* part) { return holds_foreign_label(*part, function); });
}

bool names_foreign_label(const Value& operand, const Function& function) {
    const auto* table = dyn_cast<GlobalVariable>(isa<Constant>(operand) && operand.getType()->isPointerTy()
                                                     ? operand.stripInBoundsOffsets()
                                                     : &operand);
    return holds_foreign_label(table && table->hasInitializer() ? *table->getInitializer() : operand,
                               function);
}

/// How such a value is passed depends on the CPU that the code is compiled for.
bool passes_wide_vectors(const FunctionType& type) {
    const auto is_wide = [](const auto& self, const Type* each) -> bool {
        return (each->isScalableTy() || (each->isVectorTy() && each->getPrimitiveSizeInBits() > 128)) ||
               any_of(each->subtypes(), [&](const Type* part) { return self(self, part); });
    };
    return is_wide(is_wide, &type);
}

/// Some conventions save vector registers, as wide as each side was compiled for.
bool is_portable(CallingConv::ID convention) {
    return is_contained({CallingConv::C, CallingConv::Fast, CallingConv::Cold, CallingConv::PreserveMost,
                         CallingConv::PreserveNone, CallingConv::Win64, CallingConv::X86_64_SysV},
                        convention);
}

std::string call_obstacle(ProgramFile& program, const CallBase& call) {
    if (call.isInlineAsm())
        return Backend::of(*call.getModule()).is_movable_assembly(call)
                   ? ""
                   : "has inline assembly that is not known to be safe to move";
    const StringRef callee = call.getCalledOperand()->getName();
    if (callee.starts_with("llvm.")) {
        const bool sees_frames = callee.contains("returnaddress") ||
                                 callee.starts_with("llvm.frameaddress") ||
                                 (callee.starts_with("llvm.eh.") && !callee.starts_with("llvm.eh.typeid"));
        if (sees_frames)
            return "looks at its own stack frame";
        if (callee.starts_with("llvm.coro."))
            return "handles a coroutine; build it with -O1 or more, and without -flto=thin";
        if (callee.contains(".type."))
            return "was built for control-flow integrity";
        return is_known_intrinsic(*call.getModule(), callee)
                   ? ""
                   : "uses " + callee.str() + ", which is not known to be safe to move";
    }
    if (call.hasOperandBundles())
        return "has a call with checks that new code cannot keep";
    if (callee == "vfork" || callee == "fesetround" || callee == "fesetenv")
        return "calls vfork or changes the rounding mode";
    if (is_contained({"dlopen", "dlmopen", "dlsym", "dlvsym"}, callee))
        return "calls the loader, whose answer depends on where the call comes from";
    if (wipes_stack(program, call))
        return "wipes the stack below it, where the frames of its callees must stay";
    if (!is_portable(call.getCallingConv()))
        return "uses a calling convention that depends on the CPU";
    return passes_wide_vectors(*call.getFunctionType()) ? "passes a wide vector by value" : "";
}

std::string instruction_obstacle(ProgramFile& program, const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    for (const Value* operand : instruction.operand_values()) {
        if (names_foreign_label(*operand, *instruction.getFunction()))
            return "uses the labels of another function";
        if (isa<Constant>(operand) && cast<Constant>(operand)->isThreadDependent() &&
            (!call || call->getIntrinsicID() != Intrinsic::threadlocal_address))
            return "reaches a thread-local in a way that new code cannot";
    }
    return call ? call_obstacle(program, *call) : "";
}

/// A library and the module each have their own slot for an object of a third file. New code would take those
/// for two objects.
bool names_third_party(ProgramFile& program, const Value& value) {
    if (const auto* global = dyn_cast<GlobalValue>(&value))
        return program.address_of(*global).value_or(Binding()).kind == Binding::Kind::Slot;
    return isa<Constant>(value) && !isa<BlockAddress>(value) &&
           any_of(cast<Constant>(value).operand_values(),
                  [&](const Value* part) { return names_third_party(program, *part); });
}

std::string library_obstacle(ProgramFile& program, const Function& function) {
    if (program.file_of(function).locks_memory())
        return "is in a library that locks memory";
    for (const Instruction& instruction : instructions(function)) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        for (const Use& operand : instruction.operands())
            if (!(call && call->isCallee(&operand)) && names_third_party(program, *operand))
                return "is in a library, and names an object of yet another";
    }
    return "";
}

/// At -O0 all functions have the attribute. Otherwise its author wanted the code to stay as it is written.
bool opts_out_of_optimization(const Function& function) {
    return function.hasOptNone() && function.getParent()->getModuleFlag(abi::optimized_flag);
}

} // namespace

std::string obstacle(ProgramFile& program, const Function& function, const Job& job) {
    if (is_excluded(job.exclude, function.getName().str()))
        return "is excluded by tune.exclude";
    if (!is_portable(function.getCallingConv()))
        return "uses a calling convention that depends on the CPU";
    if (opts_out_of_optimization(function))
        return "is marked optnone";
    if (function.hasFnAttribute("instrument-function-entry-inlined") ||
        function.hasFnAttribute("fentry-call"))
        return "was built with -pg, and new code would be missing from the profile";
    if (passes_wide_vectors(*function.getFunctionType()))
        return "takes or returns a wide vector by value";
    if (!keeps_labels_to_itself(function))
        return "stores the addresses of its labels";
    for (const Instruction& instruction : instructions(function))
        if (std::string found = instruction_obstacle(program, instruction); !found.empty())
            return found;
    if (&program.file_of(function) != &program.own_file())
        if (std::string found = library_obstacle(program, function); !found.empty())
            return found;
    if (const char* found = float_obstacle(program, function, job.float_mode))
        return found;
    if (link_may_have_bypassed_loader(program, function))
        return "was built with -flto, and the link may have inlined a symbol that is interposed or not yet "
               "bound; link with -Wl,-z,now or -Wl,-Bsymbolic-functions";
    return build_obstacle(function, program.source(*program.record(job.section.root)));
}

bool is_allocator(const Function& function) {
    const StringRef name = function.getName();
    return function.hasFnAttribute("alloc-family") || name.starts_with("_Znw") || name.starts_with("_Zna") ||
           name.starts_with("_Zdl") || name.starts_with("_Zda") ||
           is_contained(
               {"malloc", "calloc", "realloc", "free", "aligned_alloc", "memalign", "posix_memalign"}, name);
}

} // namespace halo::worker
