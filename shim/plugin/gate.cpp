#include "shim/plugin/gate.hpp"

#include "shim/abi/file.hpp"
#include "shim/abi/runtime.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace halo::plugin {
namespace {

constexpr unsigned worthwhile_instructions = 100;

bool has_loop(const Function& function) {
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    FindFunctionBackedges(function, back_edges);
    return !back_edges.empty();
}

/// The check uses r10 and r11, the wake entry uses rax, and the harness must be able to pass the arguments
/// on.
bool can_divert(const Function& function) {
    const CallingConv::ID convention = function.getCallingConv();
    return (convention == CallingConv::C || convention == CallingConv::Fast) && !function.isVarArg() &&
           !function.getAttributes().hasAttrSomewhere(Attribute::Nest) &&
           !function.hasFnAttribute(Attribute::Naked) &&
           !function.hasFnAttribute("no_caller_saved_registers");
}

/// Other tools put their own bytes at or before a function's entry.
bool entry_is_free(const Function& function) {
    return !function.hasPrefixData() && !function.hasPrologueData() &&
           !function.hasMetadata(LLVMContext::MD_func_sanitize) &&
           !function.hasMetadata(LLVMContext::MD_kcfi_type) &&
           !function.hasFnAttribute("patchable-function-entry") && !function.hasFnAttribute("fentry-call") &&
           !function.hasFnAttribute("split-stack") &&
           function.getAlign().valueOrOne() <= abi::gate_prefix_size;
}

/// The runtime's definition overrides this one, which lets any linker command link the object.
GlobalVariable* slots(Module& module) {
    if (GlobalVariable* existing = module.getNamedGlobal(abi::slots_symbol))
        return existing;
    Type* type = ArrayType::get(Type::getInt8Ty(module.getContext()), sizeof(abi::Slots));
    auto* created = new GlobalVariable(module, type, false, GlobalValue::WeakAnyLinkage,
                                       Constant::getNullValue(type), abi::slots_symbol);
    created->setVisibility(GlobalValue::HiddenVisibility);
    created->setComdat(module.getOrInsertComdat(abi::slots_symbol));
    return created;
}

Constant* instruction_pair(LLVMContext& context, ArrayRef<uint8_t> before, Constant* displacement,
                           ArrayRef<uint8_t> after) {
    return ConstantStruct::getAnon(
        {ConstantDataArray::get(context, before), displacement, ConstantDataArray::get(context, after)},
        true);
}

} // namespace

bool deserves_gate(const Function& function) {
    return can_divert(function) && entry_is_free(function) &&
           (function.getInstructionCount() >= worthwhile_instructions || has_loop(function));
}

void align_tight_loops(Function& function) {
    constexpr unsigned tight_instructions = 40;
    constexpr unsigned cache_line = 64;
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
            addStringMetadataToLoop(loop, hint, cache_line);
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

Constant* offset(Constant* target, Constant* base, int skip) {
    Type* wide = Type::getInt64Ty(target->getContext());
    Constant* distance =
        ConstantExpr::getSub(ConstantExpr::getPtrToInt(target, wide), ConstantExpr::getPtrToInt(base, wide));
    return ConstantExpr::getTrunc(ConstantExpr::getSub(distance, ConstantInt::getSigned(wide, skip)),
                                  Type::getInt32Ty(target->getContext()));
}

// The check is machine code in the function's prefix and prologue data. The optimizer and the register
// allocator never see it, and it works for any arguments:
//
//   divert: lea    slots(%rip), %r10
//           jmp    *(%r10, %r11, 8)
//   entry:  movzbl gate(%rip), %r11d
//           test   %r11d, %r11d
//           jnz    divert
GlobalVariable* add_gate(Function& function, bool before_lto) {
    Module& module = *function.getParent();
    LLVMContext& context = module.getContext();
    Type* byte = Type::getInt8Ty(context);
    auto* gate = new GlobalVariable(module, byte, false, GlobalValue::PrivateLinkage,
                                    Constant::getNullValue(byte), "halo.gate");
    gate->setSection(abi::gate_section);
    gate->setExternallyInitialized(true);

    Constant* entry = local_entry(function);
    function.setPrefixData(instruction_pair(context, {0x4c, 0x8d, 0x15},
                                            offset(slots(module), entry, 7 - abi::gate_prefix_size),
                                            {0x43, 0xff, 0x24, 0xda, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc}));
    constexpr auto to_prefix = static_cast<uint8_t>(-abi::gate_prefix_size - abi::gate_check_size);
    function.setPrologueData(instruction_pair(context, {0x44, 0x0f, 0xb6, 0x1d}, offset(gate, entry, 8),
                                              {0x45, 0x85, 0xdb, 0x75, to_prefix}));
    // The displacements hold at this address only, so the link-time optimizer must not clone the function.
    if (before_lto)
        function.addFnAttr(Attribute::NoDuplicate);
    return gate;
}

} // namespace halo::plugin
