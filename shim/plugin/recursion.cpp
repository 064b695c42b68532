#include "shim/plugin/recursion.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace halo::plugin {
namespace {

bool calls_no_program_code(const CallBase& call, const TargetLibraryInfo& library) {
    LibFunc known{};
    return call.isInlineAsm() || call.getIntrinsicID() != Intrinsic::not_intrinsic ||
           call.hasFnAttr(Attribute::NoCallback) ||
           (library.getLibFunc(call, known) && known != LibFunc_qsort);
}

/// What the function's own calls can lead to.
Recursion through_callees(const Function& function, const TargetLibraryInfo& library) {
    Recursion found = Recursion::None;
    SetVector<const Function*> reached;
    reached.insert(&function);
    for (size_t i = 0; i < reached.size(); ++i) {
        for (const Instruction& instruction : instructions(*reached[i])) {
            const auto* call = dyn_cast<CallBase>(&instruction);
            if (!call || calls_no_program_code(*call, library))
                continue;
            const Function* callee = call->getCalledFunction();
            if (callee == &function)
                return Recursion::Seen;
            if (callee)
                reached.insert(callee);
            if (!callee || callee->isDeclaration() || callee->isInterposable())
                found = Recursion::Possible;
        }
    }
    return found;
}

/// Whether every way to the function starts at the bottom of a thread's stack, and stays in this file.
bool has_known_callers(const Function& function) {
    SetVector<const Function*> callers;
    callers.insert(&function);
    for (size_t i = 0; i < callers.size(); ++i) {
        const Function& callee = *callers[i];
        if (!starts_a_thread(callee) && (!callee.hasLocalLinkage() || callee.hasAddressTaken()))
            return false;
        for (const Use& use : callee.uses())
            if (const auto* call = dyn_cast<CallBase>(use.getUser()); call && call->isCallee(&use))
                callers.insert(call->getFunction());
    }
    return true;
}

} // namespace

bool starts_a_thread(const Function& function) {
    const StringRef name = function.getName();
    const auto creates_thread = [](const User* user) {
        const auto* call = dyn_cast<CallBase>(user);
        const StringRef callee =
            call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
        return callee == "pthread_create" || callee == "thrd_create";
    };
    return name == "main" || (name.starts_with("_ZNSt6thread11_State_impl") && name.ends_with("6_M_runEv")) ||
           any_of(function.users(), creates_thread);
}

Recursion recursion_of(const Function& function, const TargetLibraryInfo& library) {
    const Recursion found = through_callees(function, library);
    return found == Recursion::Possible && (function.doesNotRecurse() || has_known_callers(function))
               ? Recursion::None
               : found;
}

} // namespace halo::plugin
