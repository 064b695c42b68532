#include "worker/extract/stack_wipes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::uint64_t smallest_wipe = 64;

bool is_pointer(const Value* value) {
    return value->getType()->isPointerTy();
}

/// At -O0, a pointer to a local is loaded from another.
bool is_local(const Value* pointer) {
    const Value* object = getUnderlyingObject(pointer);
    const auto* load = dyn_cast<LoadInst>(object);
    return isa<AllocaInst>(load ? load->getPointerOperand() : object);
}

bool only_fills_its_frame(const Function& function) {
    bool has_buffer = false;
    for (const Instruction& instruction : instructions(function)) {
        if (const auto* local = dyn_cast<AllocaInst>(&instruction)) {
            const std::optional<TypeSize> size = local->getAllocationSize(function.getDataLayout());
            has_buffer |= !size || size->getKnownMinValue() >= smallest_wipe;
        } else if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
            if (!is_local(store->getPointerOperand()))
                return false;
        } else if (const auto* call = dyn_cast<CallBase>(&instruction); call && !isa<IntrinsicInst>(call)) {
            if (any_of(call->args(), [](const Value* each) { return is_pointer(each) && !is_local(each); }))
                return false;
        }
    }
    return has_buffer;
}

} // namespace

bool wipes_stack(ProgramFile& program, const CallBase& call) {
    if (!call.getType()->isVoidTy() || call.arg_size() > 1 || any_of(call.args(), is_pointer))
        return false;
    if (const Function* callee = program.source_of(*call.getCalledOperand()))
        return only_fills_its_frame(*callee);
    // Of another library's function there is only the name.
    static const Regex named("(burn|clear|scrub|wipe|zero).*stack|stack.*(burn|clear|scrub|wipe|zero)",
                             Regex::IgnoreCase);
    return named.match(call.getCalledOperand()->getName());
}

} // namespace halo::worker
