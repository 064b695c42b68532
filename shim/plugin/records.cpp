#include "shim/plugin/records.hpp"

#include "shim/plugin/container.hpp"
#include "shim/plugin/gate.hpp"
#include "shim/processor/target.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace halo::plugin {
namespace {

/// A global, and whether it is only called.
using Mention = PointerIntPair<const GlobalValue*, 1, bool>;

void collect(const Value* value, bool called, SetVector<Mention>& mentions) {
    if (const auto* global = dyn_cast<GlobalValue>(value)) {
        if (!global->getName().starts_with("llvm.") && !is_label_table(*global))
            mentions.insert({global, called});
    } else if (isa<Constant>(value) && !isa<BlockAddress>(value)) {
        for (const Value* operand : cast<Constant>(value)->operand_values())
            collect(operand, false, mentions);
    }
}

SetVector<Mention> mentions_in(const Function& function) {
    SetVector<Mention> mentions;
    // A personality that no landing pad needs is dropped from the machine code, and may not be linked in.
    if (any_of(function, [](const BasicBlock& block) { return block.isEHPad(); }))
        collect(function.getPersonalityFn(), false, mentions);
    for (const Instruction& instruction : instructions(function)) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        for (const Use& operand : instruction.operands())
            collect(operand, call && call->isCallee(&operand), mentions);
    }
    return mentions;
}

/// The linker rewrites the code that reaches a thread-local, so a record cannot hold its offset.
Function* make_accessor(GlobalValue& variable, Function& user) {
    auto* accessor = Function::Create(FunctionType::get(variable.getType(), false),
                                      GlobalValue::InternalLinkage, "halo.tls", user.getParent());
    accessor->setComdat(user.getComdat());
    accessor->setDoesNotThrow();
    // New code may call it through a pointer.
    if (constexpr char landing[] = "branch-target-enforcement"; user.hasFnAttribute(landing))
        accessor->addFnAttr(landing);
    IRBuilder<> builder(BasicBlock::Create(user.getContext(), "", accessor));
    builder.CreateRet(builder.CreateThreadLocalAddress(&variable));
    return accessor;
}

/// The place is null if only the linker knows it.
std::pair<abi::ReferenceKind, Constant*> locate(GlobalValue& global, bool called, Function& user) {
    if (global.isThreadLocal())
        return {abi::ReferenceKind::ThreadLocal, make_accessor(global, user)};
    const auto* function = dyn_cast<Function>(&global);
    const bool without_plt = function && function->hasFnAttribute(Attribute::NonLazyBind);
    if (global.hasExternalWeakLinkage() || isa<GlobalIFunc>(global) || without_plt)
        return {abi::ReferenceKind::Slot, nullptr};
    Constant* place = global.isDSOLocal() ? &global : nullptr;
    if (called && global.getValueType()->isFunctionTy())
        return {abi::ReferenceKind::Call, global.isDeclarationForLinker() ? nullptr : place};
    return {place ? abi::ReferenceKind::Address : abi::ReferenceKind::Slot, place};
}

} // namespace

unsigned Records::index(StringRef name) {
    const auto [entry, added] = indices_.try_emplace(name, indices_.size());
    if (added)
        names_.append(name).push_back('\0');
    return entry->second;
}

void Records::add(const Subject& subject) {
    Pending pending{subject, index(subject.ir->getName()), {}};
    SmallVector<Target::Import> imports;
    for (const Mention mention : mentions_in(*subject.ir)) {
        const StringRef name = mention.getPointer()->getName();
        if (name == abi::loop_chunk_function)
            continue;
        GlobalValue* global = module_.getNamedValue(name);
        const auto [kind, target] = locate(*global, mention.getInt(), *subject.code);
        if (!target)
            imports.push_back({global, kind == abi::ReferenceKind::Slot});
        pending.references.emplace_back(index(name) << 2 | static_cast<unsigned>(kind), target);
    }
    const SmallVector<Constant*> links = Target::of(*subject.code).links_to(imports, *subject.code);
    for (const auto* next = links.begin(); Constant*& target : make_second_range(pending.references))
        target = target ? target : *next++;
    pending_.push_back(std::move(pending));
}

void Records::emit(GlobalVariable& container) {
    LLVMContext& context = module_.getContext();
    IntegerType* word = Type::getInt32Ty(context);
    SmallVector<GlobalValue*> emitted;
    for (const auto& [subject, name, references] : pending_) {
        const size_t size = sizeof(abi::Record) + references.size() * sizeof(abi::Reference);
        auto* type = ArrayType::get(word, size / 4);
        auto* record =
            new GlobalVariable(module_, type, true, GlobalValue::PrivateLinkage, nullptr, "halo.fn");
        const auto number = [&](uint64_t value) -> Constant* { return ConstantInt::get(word, value); };
        const auto link = [&](Constant* target) { return target ? offset(target, record) : number(0); };

        const uint64_t check = subject.gate ? check_size(*subject.code) : 0;
        SmallVector<Constant*> words{number(abi::record_version | subject.depth << 16 | check << 24),
                                     number(size),
                                     number(name),
                                     link(&container),
                                     link(local_entry(*subject.code)),
                                     link(subject.gate),
                                     link(subject.holder ? local_entry(*subject.holder) : nullptr)};
        for (const auto& [name_and_kind, target] : references)
            words.append({number(name_and_kind), link(target)});

        record->setInitializer(ConstantArray::get(type, words));
        record->setSection(abi::record_section);
        record->setAlignment(Align(4));
        record->setComdat(subject.code->getComdat());
        record->setMetadata(LLVMContext::MD_associated,
                            MDNode::get(context, ValueAsMetadata::get(subject.code)));
        emitted.push_back(record);
    }
    appendToCompilerUsed(module_, emitted);
}

} // namespace halo::plugin
