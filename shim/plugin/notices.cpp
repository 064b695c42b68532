#include "shim/plugin/notices.hpp"

#include "shim/abi/file.hpp"
#include "shim/abi/runtime.hpp"
#include "shim/plugin/gate.hpp"
#include "shim/processor/target.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <linux/seccomp.h>
#include <sys/prctl.h>

using namespace llvm;

namespace halo::plugin {
namespace {

using abi::Notice;

struct Trigger {
    const char* callee;
    Notice before;
    Notice after = Notice::None;
    /// Constants that the first arguments must be.
    std::array<std::optional<std::uint64_t>, 3> arguments{};
};

std::vector<Trigger> triggers_for(const Target::Facts& target) {
    return {
        {"prctl", Notice::Confining, Notice::Confined, {PR_SET_SECCOMP}},
        {"syscall", Notice::Confining, Notice::Confined, {target.seccomp_call}},
        {"syscall", Notice::Confining, Notice::Confined, {target.prctl_call, PR_SET_SECCOMP}},
        {"seccomp_load", Notice::Confining, Notice::Confined},
        {"prctl", Notice::LosingClock, Notice::None, {PR_SET_SECCOMP, SECCOMP_MODE_STRICT}},
        {"prctl", Notice::LosingClock, Notice::None, {PR_SET_TSC, PR_TSC_SIGSEGV}},
        {"syscall", Notice::LosingClock, Notice::None, {target.seccomp_call, SECCOMP_SET_MODE_STRICT}},
        {"syscall",
         Notice::LosingClock,
         Notice::None,
         {target.prctl_call, PR_SET_SECCOMP, SECCOMP_MODE_STRICT}},
    };
}

bool matches(const CallBase& call, const Trigger& trigger) {
    return all_of(enumerate(trigger.arguments), [&](const auto& wanted) {
        const auto* given = wanted.index() < call.arg_size()
                                ? dyn_cast<ConstantInt>(call.getArgOperand(wanted.index()))
                                : nullptr;
        return !wanted.value() || (given && given->equalsInt(*wanted.value()));
    });
}

void surround(CallBase& call, const Trigger& trigger) {
    IRBuilder<> builder(&call);
    Function* notice = runtime_function(*call.getModule(), abi::notice_symbol,
                                        FunctionType::get(builder.getVoidTy(), builder.getInt32Ty(), false));
    const auto give = [&](Notice each) {
        builder.CreateCall(notice, builder.getInt32(static_cast<std::uint32_t>(each)));
    };
    give(trigger.before);
    if (trigger.after == Notice::None || call.isMustTailCall())
        return;
    auto* invoke = dyn_cast<InvokeInst>(&call);
    builder.SetInsertPoint(
        invoke
            ? &*SplitBlockPredecessors(invoke->getNormalDest(), call.getParent(), "")->getFirstInsertionPt()
            : call.getNextNode());
    give(trigger.after);
}

} // namespace

void add_notices(Module& module, FunctionAnalysisManager& analyses) {
    for (const Trigger& trigger : triggers_for(Target::of(module)->facts)) {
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
