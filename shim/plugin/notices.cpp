#include "shim/plugin/notices.hpp"

#include "shim/abi/file.hpp"
#include "shim/abi/runtime.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <sys/prctl.h>
#include <sys/syscall.h>

using namespace llvm;

namespace halo::plugin {
namespace {

using abi::Notice;

struct Trigger {
    const char* callee;
    Notice before;
    Notice after = Notice::None;
    /// Constants that the first arguments must be, where not 0.
    std::array<std::uint64_t, 2> arguments{};
};

constexpr Trigger triggers[] = {
    {"prctl", Notice::Confining, Notice::Confined, {PR_SET_SECCOMP}},
    {"syscall", Notice::Confining, Notice::Confined, {SYS_seccomp}},
    {"syscall", Notice::Confining, Notice::Confined, {SYS_prctl, PR_SET_SECCOMP}},
    {"seccomp_load", Notice::Confining, Notice::Confined},
    {"backtrace", Notice::Unwinding},
    {"pthread_cancel", Notice::Unwinding},
    {"pthread_exit", Notice::Unwinding},
    {"thrd_exit", Notice::Unwinding},
    {"dlopen", Notice::None, Notice::Loading},
    {"dlclose", Notice::Loading},
};

bool matches(const CallBase& call, const Trigger& trigger) {
    return all_of(enumerate(trigger.arguments), [&](const auto& wanted) {
        const auto* given = wanted.index() < call.arg_size()
                                ? dyn_cast<ConstantInt>(call.getArgOperand(wanted.index()))
                                : nullptr;
        return wanted.value() == 0 || (given && given->equalsInt(wanted.value()));
    });
}

/// The runtime's definition overrides this one, which lets any linker command link the object.
Function* notice_function(Module& module) {
    if (Function* existing = module.getFunction(abi::notice_symbol))
        return existing;
    IRBuilder<> builder(module.getContext());
    auto* created = Function::Create(FunctionType::get(builder.getVoidTy(), builder.getInt32Ty(), false),
                                     GlobalValue::WeakAnyLinkage, abi::notice_symbol, module);
    created->setVisibility(GlobalValue::HiddenVisibility);
    created->setComdat(module.getOrInsertComdat(abi::notice_symbol));
    created->setDoesNotThrow();
    ReturnInst::Create(module.getContext(), BasicBlock::Create(module.getContext(), "", created));
    return created;
}

void surround(CallBase& call, const Trigger& trigger) {
    Function* notice = notice_function(*call.getModule());
    IRBuilder<> builder(&call);
    const auto number = [&](Notice each) { return builder.getInt32(static_cast<std::uint32_t>(each)); };
    if (trigger.before != Notice::None)
        builder.CreateCall(notice, number(trigger.before));
    // dlopen searches by who calls it, which after a tail call is the caller's caller.
    const bool returns_handle = call.getType()->isPointerTy();
    if (trigger.after == Notice::None || call.isMustTailCall() ||
        (returns_handle && call.isTailCall() && isa<ReturnInst>(call.getNextNode())))
        return;
    auto* invoke = dyn_cast<InvokeInst>(&call);
    builder.SetInsertPoint(
        invoke
            ? &*SplitBlockPredecessors(invoke->getNormalDest(), call.getParent(), "")->getFirstInsertionPt()
            : call.getNextNode());
    // A failure's message must still be there for dlerror().
    builder.CreateCall(notice, returns_handle
                                   ? builder.CreateSelect(builder.CreateIsNull(&call), number(Notice::None),
                                                          number(trigger.after))
                                   : number(trigger.after));
}

} // namespace

void add_notices(Module& module, FunctionAnalysisManager& analyses) {
    for (const Trigger& trigger : triggers) {
        Function* callee = module.getFunction(trigger.callee);
        if (!callee || !callee->isDeclaration())
            continue;
        for (User* user : to_vector(callee->users())) {
            auto* call = dyn_cast<CallBase>(user);
            if (call && call->getCalledOperand() == callee && matches(*call, trigger)) {
                surround(*call, trigger);
                analyses.invalidate(*call->getFunction(), PreservedAnalyses::none());
            }
        }
    }
}

void mark_float_environment(Module& module) {
    if (none_of(abi::float_environment_functions, [&](const char* name) {
            const Function* function = module.getFunction(name);
            return function && !function->use_empty();
        }))
        return;
    Constant* byte = ConstantInt::get(Type::getInt8Ty(module.getContext()), 1);
    auto* mark =
        new GlobalVariable(module, byte->getType(), true, GlobalValue::PrivateLinkage, byte, "halo.fenv");
    mark->setSection(abi::float_environment_section);
    appendToUsed(module, mark);
}

} // namespace halo::plugin
