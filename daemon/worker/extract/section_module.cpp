#include "worker/extract/section_module.hpp"

#include "base/bytes.hpp"
#include "worker/extract/protections.hpp"
#include "worker/load/names.hpp"
#include "worker/load/target.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr char seen_through_attribute[] = "halo-seen-through";

bool every_global_in(const Constant& constant, function_ref<bool(const GlobalValue&)> holds) {
    if (const auto* global = dyn_cast<GlobalValue>(&constant))
        return holds(*global);
    return !isa<BlockAddress>(constant) && all_of(constant.operand_values(), [&](const Value* operand) {
        return every_global_in(*cast<Constant>(operand), holds);
    });
}

/// Keeps what a call needs to know of a function, and forgets how that function's own code was generated.
void copy_interface(const Function& from, Function& to) {
    to.setCallingConv(from.getCallingConv());
    to.setAttributes(from.getAttributes());
    for (const auto kind : {Attribute::AlwaysInline, Attribute::OptimizeNone, Attribute::Naked})
        to.removeFnAttr(kind);
}

/// One declaration serves the calls of all files, so it says only how arguments are passed.
void copy_convention(const Function& from, Function& to) {
    to.setCallingConv(from.getCallingConv());
    for (const auto kind : {Attribute::ByVal, Attribute::StructRet, Attribute::InReg, Attribute::Nest,
                            Attribute::SExt, Attribute::ZExt})
        for (const unsigned number : seq(std::min(from.arg_size(), to.arg_size())))
            if (from.getFunctionType() == to.getFunctionType() && from.hasParamAttribute(number, kind))
                to.addParamAttr(number, from.getParamAttribute(number, kind));
    if (from.hasFnAttribute(Attribute::ReturnsTwice))
        to.addFnAttr(Attribute::ReturnsTwice);
}

/// Writes onto a call what its own file knew of the callee. A member's memory effects are inferred again.
void copy_knowledge(const Function& callee, CallBase& call, bool of_member) {
    for (const auto kind :
         {Attribute::Cold, Attribute::Convergent, Attribute::NoBuiltin, Attribute::NoCallback,
          Attribute::NoDuplicate, Attribute::NoFree, Attribute::NoMerge, Attribute::NoReturn,
          Attribute::NoSync, Attribute::NoUnwind, Attribute::WillReturn})
        if (callee.hasFnAttribute(kind))
            call.addFnAttr(kind);
    if (of_member)
        return;
    call.setMemoryEffects(call.getMemoryEffects() & callee.getMemoryEffects());
    if (callee.returnDoesNotAlias())
        call.addRetAttr(Attribute::NoAlias);
    for (const unsigned number : seq(callee.arg_size()))
        if (callee.hasParamAttribute(number, Attribute::Captures))
            call.addParamAttr(number, callee.getParamAttribute(number, Attribute::Captures));
}

/// An allocation may fail, and a call that turns out to be of memset is no hint. So neither may be taken out.
void keep_call(CallBase& call) {
    call.removeFnAttrs(AttributeMask()
                           .addAttribute(Attribute::Builtin)
                           .addAttribute(Attribute::AllocKind)
                           .addAttribute("alloc-family"));
    if (call.isIndirectCall())
        call.addFnAttr(Attribute::NoBuiltin);
}

/// A fiber can wake up on another thread after any call, so these answers last only until the next one. The
/// original may hold them longer, but never across the calls that inlining is about to expose.
void make_thread_dependent(Function& function) {
    function.setMemoryEffects(MemoryEffects::inaccessibleMemOnly(ModRefInfo::Ref));
    function.setDoesNotThrow();
    function.setWillReturn();
}

/// Code that was built without exceptions claims that nothing throws, but its frames let an exception
/// through. A handler above it must stay.
void let_exceptions_through(const Function& source, Function& copy) {
    if (copy.hasPersonalityFn() || source.getParent()->getFunction("__gxx_personality_v0"))
        return;
    copy.removeFnAttr(Attribute::NoUnwind);
    for (Instruction& instruction : instructions(copy))
        if (auto* call = dyn_cast<CallInst>(&instruction); call && !call->isInlineAsm())
            call->removeFnAttr(Attribute::NoUnwind);
}

void prepare_copy(Function& function, bool is_root) {
    function.setLinkage(is_root ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage);
    function.setVisibility(GlobalValue::DefaultVisibility);
    function.setSection("");
    function.setUWTableKind(UWTableKind::Async);
    // Counters are about to be written, and the optimizer infers the rest again.
    for (const auto kind : {Attribute::Memory, Attribute::Speculatable, Attribute::OptimizeForSize,
                            Attribute::MinSize, Attribute::AllocKind})
        function.removeFnAttr(kind);
    const bool was_optimized = !function.hasOptNone();
    if (!was_optimized) {
        function.removeFnAttr(Attribute::OptimizeNone);
        function.removeFnAttr(Attribute::NoInline);
    }
    // Probes and guards split the entry block, and must find all locals above them.
    BasicBlock& entry = function.getEntryBlock();
    const auto first_use = entry.getFirstNonPHIOrDbgOrAlloca();
    for (Instruction& instruction : make_early_inc_range(make_range(first_use, entry.end())))
        if (auto* local = dyn_cast<AllocaInst>(&instruction); local && local->isStaticAlloca())
            local->moveBefore(first_use);
    // Without optimization, every variable lives in memory, where no probe would recognise it.
    const auto promotable =
        to_vector(map_range(make_filter_range(entry,
                                              [](Instruction& each) {
                                                  return isa<AllocaInst>(each) &&
                                                         isAllocaPromotable(cast<AllocaInst>(&each));
                                              }),
                            [](Instruction& each) { return cast<AllocaInst>(&each); }));
    if (!promotable.empty()) {
        DominatorTree dominators(function);
        PromoteMemToReg(promotable, dominators);
    }
    pin_float_results(function, was_optimized);
}

} // namespace

/// Gives each global that a function mentions its counterpart in the section.
class SectionModule::Materializer final : public ValueMaterializer {
public:
    explicit Materializer(SectionModule& section) : section_(section) {}

    Value* materialize(Value* value) override {
        auto* global = dyn_cast<GlobalValue>(value);
        if (!global)
            return nullptr;
        ProgramFile& program = section_.program_;
        Module& module = section_.module();
        if (const auto* function = dyn_cast<Function>(global);
            function && (function->isIntrinsic() || function->getName() == abi::loop_chunk_function))
            return module
                .getOrInsertFunction(function->getName(), function->getFunctionType(),
                                     function->getAttributes())
                .getCallee();

        auto* variable = dyn_cast<GlobalVariable>(global);
        if (const std::optional<Binding> address = program.address_of(*global)) {
            GlobalValue* declaration = section_.declare(*address, *global);
            auto* constant = dyn_cast<GlobalVariable>(declaration);
            if (variable && constant && constant->isConstant() && constant->isDeclaration() &&
                variable->hasInitializer() && variable->getValueType() == constant->getValueType() &&
                program.holds_as_written(*variable, *address) &&
                every_global_in(*variable->getInitializer(), [&](const GlobalValue& named) {
                    const std::optional<Binding> bound = program.address_of(named);
                    // See names_third_party().
                    return bound && (bound->kind != Binding::Kind::Slot || library_of(bound->address) == 0);
                })) {
                constant->setLinkage(GlobalValue::AvailableExternallyLinkage);
                defer_initializer(*constant, *variable);
            }
            return declaration;
        }
        // bind_calls() replaces each use of a callee or a thread-local.
        if (program.callee_of(*global) || program.accessor_of(*global))
            return PoisonValue::get(global->getType());
        if (!variable || !variable->hasInitializer() || !variable->isConstant())
            throw damaged("a symbol has no address");
        // Only a table of labels has no record. Each copy of a function needs its own.
        auto* table =
            new GlobalVariable(module, variable->getValueType(), true, GlobalValue::PrivateLinkage, nullptr);
        defer_initializer(*table, *variable);
        return table;
    }

    void map_initializers(ValueToValueMapTy& to_copy) {
        while (!deferred_.empty()) {
            const auto [variable, initializer] = deferred_.pop_back_val();
            variable->setInitializer(MapValue(initializer, to_copy, RF_None, nullptr, this));
        }
    }

private:
    void defer_initializer(GlobalVariable& variable, GlobalVariable& source) {
        variable.setInitializer(PoisonValue::get(variable.getValueType()));
        deferred_.emplace_back(&variable, source.getInitializer());
    }

    SectionModule& section_;
    SmallVector<std::pair<GlobalVariable*, Constant*>> deferred_;
};

SectionModule::SectionModule(ProgramFile& program, ArrayRef<std::uint64_t> members, Form form)
    : program_(program), form_(form), module_(std::make_unique<Module>("halo", program.context())) {
    for (const std::uint64_t entry : members) {
        const FunctionRecord* record = program.record(entry);
        if (!record)
            throw damaged("a function has no record");
        const Function& source = program.source(*record);
        // A suffix keeps a static function that is named like one of libc's from being taken for it.
        const std::string name =
            members_.empty() && !is_shard() ? entry_name : (source.getName() + copy_suffix).str();
        member_indices_[entry] = members_.size();
        members_.push_back({record, Function::Create(source.getFunctionType(), GlobalValue::ExternalLinkage,
                                                     name, *module_)});
    }
    const Module& home = *program.source(*root().record).getParent();
    module_->setTargetTriple(home.getTargetTriple());
    module_->setDataLayout(home.getDataLayout());
    module_->setPICLevel(PICLevel::BigPIC);
    module_->setRtLibUseGOT();
    for (const Member& each : members_) {
        if (form != Form::Interface)
            copy_body(each, program.source(*each.record));
        else
            copy_interface(program.source(*each.record), *each.function);
    }
    if (!is_shard())
        root().function->setVisibility(GlobalValue::HiddenVisibility);
    SmallVector<Copy> copies;
    for (const Member& each : members_)
        copies.push_back({&program.source(*each.record), each.function});
    if (any_of(members_, [](const Member& each) { return each.function->hasPersonalityFn(); }))
        for (const Member& each : members_)
            let_exceptions_through(program.source(*each.record), *each.function);
    keep_protections(*module_, copies);
}

void SectionModule::copy_body(const Member& member, Function& source) {
    if (none_of(source, [](const BasicBlock& block) { return block.isEHPad(); }))
        source.setPersonalityFn(nullptr);
    ValueToValueMapTy to_copy;
    for (const auto& [from, to] : zip(source.args(), member.function->args()))
        to_copy[&from] = &to;
    Materializer materializer(*this);
    SmallVector<ReturnInst*> returns;
    CloneFunctionInto(member.function, &source, to_copy, CloneFunctionChangeType::DifferentModule, returns,
                      "", nullptr, nullptr, &materializer);
    materializer.map_initializers(to_copy);
    bind_calls(source, to_copy);
    prepare_copy(*member.function, &member == &root() && !is_shard());
}

void SectionModule::bind_calls(const Function& source, ValueToValueMapTy& to_copy) {
    for (const Instruction& instruction : instructions(source)) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        const auto* callee = call ? dyn_cast<GlobalValue>(call->getCalledOperand()) : nullptr;
        const bool takes_thread_local = call && call->getIntrinsicID() == Intrinsic::threadlocal_address;
        if (call)
            keep_call(*cast<CallBase>(to_copy[call]));
        if (!callee)
            continue;

        auto* copy = cast<CallBase>(to_copy[call]);
        if (takes_thread_local) {
            const auto accessor = program_.accessor_of(*cast<GlobalValue>(call->getArgOperand(0)));
            if (!accessor)
                throw damaged("a thread-local has no accessor");
            ReplaceInstWithInst(copy, CallInst::Create(declare_accessor(*accessor)));
        } else if (const std::optional<Binding> target = program_.callee_of(*callee)) {
            const Member* inside = target->kind == Binding::Kind::Direct ? member(target->address) : nullptr;
            const bool fits = inside && inside->function->getFunctionType() == call->getFunctionType();
            copy->setCalledOperand(fits ? inside->function : declare(*target, *callee));
            if (const Function* known = call->getCalledFunction()) {
                copy_knowledge(*known, *copy, fits);
                if (!known->isDeclaration() && !known->isInterposable() && !source.hasOptNone())
                    copy->addFnAttr(Attribute::get(copy->getContext(), seen_through_attribute));
            }
            if (callee->getName() == "__errno_location" || callee->getName() == "pthread_self") {
                copy->removeFnAttr(Attribute::Memory);
                if (Function* declaration = copy->getCalledFunction())
                    make_thread_dependent(*declaration);
            }
        }
    }
}

GlobalValue* SectionModule::declare(Binding binding, const GlobalValue& like) {
    const auto* variable = dyn_cast<GlobalVariable>(&like);
    GlobalValue*& declaration = declarations_[binding];
    if (declaration) {
        // Two symbols at one address: one of them is empty, or they are aliases.
        auto* earlier = dyn_cast<GlobalVariable>(declaration);
        if (earlier && earlier->isDeclaration() && !(variable && variable->isConstant()))
            earlier->setConstant(false);
        return declaration;
    }

    const bool direct = binding.kind == Binding::Kind::Direct;
    const auto linkage =
        like.hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage : GlobalValue::ExternalLinkage;
    // The optimizer knows library functions by name.
    const bool foreign = like.isDeclaration() && !(direct && program_.record(binding.address));
    const std::string name = foreign ? like.getName().str() : (like.getName() + live_suffix).str();
    if (auto* type = dyn_cast<FunctionType>(like.getValueType())) {
        Function* function = Function::Create(type, linkage, name, *module_);
        if (const auto* source = dyn_cast_or_null<Function>(like.getAliaseeObject()))
            copy_convention(*source, *function);
        if (binding.is_far())
            function->addFnAttr(Attribute::NonLazyBind);
        declaration = function;
    } else {
        auto* created =
            new GlobalVariable(*module_, like.getValueType(), variable && program_.stays_constant(*variable),
                               linkage, nullptr, name);
        created->setAlignment(variable ? variable->getAlign() : MaybeAlign(1));
        // The linker may have merged such a constant with another, or into the tail of one.
        created->setUnnamedAddr(variable && variable->isConstant() ? like.getUnnamedAddr()
                                                                   : GlobalValue::UnnamedAddr::None);
        declaration = created;
    }
    declaration->setDSOLocal(!binding.is_far() && !like.hasExternalWeakLinkage());
    bind(*declaration, binding);
    return declaration;
}

Function* SectionModule::declare_accessor(Binding binding) {
    GlobalValue*& declaration = declarations_[binding];
    if (!declaration) {
        Function* accessor =
            Function::Create(FunctionType::get(PointerType::get(module_->getContext(), 0), false),
                             GlobalValue::ExternalLinkage, "halo.tls", *module_);
        make_thread_dependent(*accessor);
        accessor->setDSOLocal(!binding.is_far());
        bind(*accessor, binding);
        declaration = accessor;
    }
    return cast<Function>(declaration);
}

const SectionModule::Member* SectionModule::member(std::uint64_t entry) const {
    const auto found = member_indices_.find(entry);
    return found == member_indices_.end() ? nullptr : &members_[found->second];
}

GlobalValue* SectionModule::address_of(const Member& member) {
    return declare({Binding::Kind::Direct, member.record->entry}, program_.source(*member.record));
}

FunctionCallee SectionModule::original_of(const Member& member) {
    const std::uint64_t address =
        &member == &root() || is_shard() ? member.record->body() : member.record->entry;
    return {member.function->getFunctionType(),
            declare({Binding::Kind::Direct, address}, program_.source(*member.record))};
}

GlobalValue* SectionModule::declare_callee(Binding binding, const CallBase& call) {
    GlobalValue*& declaration = declarations_[binding];
    if (!declaration) {
        Function* function =
            Function::Create(call.getFunctionType(), GlobalValue::ExternalLinkage, "halo.callee", *module_);
        function->setCallingConv(call.getCallingConv());
        function->setDSOLocal(true);
        bind(*function, binding);
        declaration = function;
    }
    return declaration;
}

std::optional<std::uint64_t> SectionModule::callee_outside(const CallBase& call) const {
    const auto* callee = dyn_cast<GlobalValue>(call.getCalledOperand());
    const auto bound = callee ? bindings_.find(callee->getName()) : bindings_.end();
    if (bound == bindings_.end() || bound->second.kind != Binding::Kind::Direct)
        return std::nullopt;
    return bound->second.address;
}

bool SectionModule::was_seen_through(const CallBase& call) {
    return call.getAttributes().hasFnAttr(seen_through_attribute);
}

void SectionModule::drop(function_ref<bool(const Member&)> unwanted) {
    std::vector<Member> kept{root()};
    member_indices_ = {{root().record->entry, 0}};
    for (const Member& each : drop_begin(members_)) {
        if (unwanted(each)) {
            each.function->deleteBody();
            each.function->replaceAllUsesWith(address_of(each));
            each.function->eraseFromParent();
        } else {
            member_indices_[each.record->entry] = kept.size();
            kept.push_back(each);
        }
    }
    members_ = std::move(kept);
}

FunctionCallee SectionModule::chunk() {
    return module_->getOrInsertFunction(abi::loop_chunk_function, Type::getInt64Ty(module_->getContext()));
}

GlobalVariable* SectionModule::counters() {
    return region({Binding::Kind::Region, static_cast<std::uint64_t>(Fixup::Base::Counters)});
}

GlobalVariable* SectionModule::region(Binding binding) {
    GlobalValue*& declaration = declarations_[binding];
    if (!declaration) {
        declaration = new GlobalVariable(*module_, ArrayType::get(Type::getInt64Ty(module_->getContext()), 0),
                                         false, GlobalValue::ExternalLinkage, nullptr, "halo.region");
        declaration->setDSOLocal(!binding.is_far());
        bind(*declaration, binding);
    }
    return cast<GlobalVariable>(declaration);
}

void SectionModule::bind(const GlobalValue& declaration, Binding binding) {
    bindings_[GlobalValue::dropLLVMManglingEscape(declaration.getName())] = binding;
}

void SectionModule::export_as(StringRef symbol, Entry::Way way, std::uint64_t function) {
    exports_[GlobalValue::dropLLVMManglingEscape(symbol)] = {way, function};
}

std::optional<Binding> SectionModule::binding(StringRef symbol) const {
    const auto bound = bindings_.find(symbol);
    return bound == bindings_.end() ? program_.helper(symbol) : bound->second;
}

} // namespace halo::worker
