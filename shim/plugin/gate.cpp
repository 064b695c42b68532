#include "shim/plugin/gate.hpp"

#include "shim/abi/file.hpp"
#include "shim/abi/ir.hpp"
#include "shim/abi/machine.h"
#include "shim/abi/runtime.hpp"
#include "shim/processor/target.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace halo::plugin {
namespace {

constexpr unsigned worthwhile_instructions = 100;

/// The harness must be able to pass the arguments on.
bool can_divert(const Function& function) {
    const CallingConv::ID convention = function.getCallingConv();
    return (convention == CallingConv::C || convention == CallingConv::Fast) && !function.isVarArg() &&
           !function.getAttributes().hasAttrSomewhere(Attribute::Nest) &&
           !function.hasFnAttribute(Attribute::Naked) && Target::of(function).can_check(function);
}

/// Other tools put their own bytes at or before a function's entry.
bool entry_is_free(const Function& function) {
    return !function.hasPrefixData() && !function.hasPrologueData() &&
           !function.hasMetadata(LLVMContext::MD_func_sanitize) &&
           !function.hasMetadata(LLVMContext::MD_kcfi_type) &&
           !function.hasFnAttribute("patchable-function-entry") && !function.hasFnAttribute("fentry-call") &&
           !function.hasFnAttribute("split-stack");
}

} // namespace

bool deserves_gate(const Function& function) {
    return can_divert(function) && entry_is_free(function) &&
           (function.getInstructionCount() >= worthwhile_instructions || has_loop(function));
}

void align_tight_loops(Function& function) {
    constexpr unsigned tight_instructions = 40;
    constexpr char hint[] = "llvm.loop.align";
    if (function.hasOptSize() || function.hasOptNone() || !has_loop(function))
        return;
    const LoopInfo loops((DominatorTree(function)));
    for (Loop* loop : loops.getLoopsInPreorder()) {
        const BasicBlock& body = *loop->getHeader();
        if (!loop->isOutermost() && loop->getNumBlocks() == 1 && body.size() <= tight_instructions &&
            none_of(
                body,
                [](const Instruction& each) { return isa<CallBase>(each) && !isa<IntrinsicInst>(each); }) &&
            !findOptionMDForLoop(loop, hint))
            addStringMetadataToLoop(loop, hint, abi::cache_line);
    }
}

Constant* local_entry(Function& function) {
    if (function.hasLocalLinkage())
        return &function;
    const std::string name = ("halo.entry." + function.getName()).str();
    if (GlobalAlias* existing = function.getParent()->getNamedAlias(name))
        return existing;
    return GlobalAlias::create(GlobalValue::PrivateLinkage, name, &function);
}

Function* runtime_function(Module& module, StringRef name, FunctionType* type) {
    if (Function* existing = module.getFunction(name))
        return existing;
    auto* created = Function::Create(type, GlobalValue::WeakAnyLinkage, name, module);
    created->setVisibility(GlobalValue::HiddenVisibility);
    created->setComdat(module.getOrInsertComdat(name));
    created->setDoesNotThrow();
    ReturnInst::Create(module.getContext(), BasicBlock::Create(module.getContext(), "", created));
    return created;
}

// The check is machine code in the function's prologue data. The optimizer and the register allocator never
// see it, so it works for any arguments and leaves the frame as it is.
GlobalVariable* add_gate(Function& function, bool before_lto) {
    Module& module = *function.getParent();
    LLVMContext& context = module.getContext();
    Type* word = Type::getInt64Ty(context);
    auto* gate = new GlobalVariable(module, word, false, GlobalValue::PrivateLinkage,
                                    Constant::getNullValue(word), "halo.gate");
    gate->setSection(abi::gate_section);
    gate->setAlignment(Align(8));
    gate->setExternallyInitialized(true);
    const Target& target = Target::of(function);
    Function* divert = runtime_function(
        module, target.guards_branches(function) ? abi::guarded_divert_symbol : abi::divert_symbol,
        FunctionType::get(Type::getVoidTy(context), false));
    function.setPrologueData(target.check(module, local_entry(function), gate, divert));
    // The displacements hold at this address only, so the link-time optimizer must not clone the function.
    if (before_lto)
        function.addFnAttr(Attribute::NoDuplicate);
    return gate;
}

unsigned check_size(const Function& function) {
    return function.getDataLayout().getTypeStoreSize(function.getPrologueData()->getType());
}

} // namespace halo::plugin
