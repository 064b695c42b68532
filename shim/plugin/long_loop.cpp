#include "shim/plugin/long_loop.hpp"

#include "shim/abi/file.hpp"
#include "shim/plugin/lines.hpp"
#include "shim/processor/target.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace halo::plugin {
namespace {

/// Reads and writes the fields of a loop's state.
struct State {
    const LongLoop& loop;
    Value* address;

    Value* load(IRBuilder<>& builder, const Value* key) const {
        return builder.CreateLoad(key->getType(), field(builder, key));
    }
    void store(IRBuilder<>& builder, const Value* key, Value* value) const {
        builder.CreateStore(value, field(builder, key));
    }
    Value* field(IRBuilder<>& builder, const Value* key) const {
        return builder.CreateStructGEP(loop.state, address, loop.fields.at(key));
    }
    Value* control(IRBuilder<>& builder, size_t offset) const {
        return builder.CreatePtrAdd(address, builder.getInt64(offset));
    }
};

/// Each function numbers the types that it catches in its own way, so a caught exception crosses between the
/// two with the number of its clause for a selector.
Value* translate_selector(IRBuilder<>& builder, const LandingPadInst& pad, Value* exception, bool to_clause) {
    Value* selector = builder.CreateExtractValue(exception, 1);
    Value* translated = builder.getInt32(0);
    for (const unsigned clause : reverse(seq(pad.getNumClauses()))) {
        Value* type =
            builder.CreateIntrinsic(Intrinsic::eh_typeid_for, builder.getPtrTy(), pad.getClause(clause));
        Value* number = builder.getInt32(clause + 1);
        translated = builder.CreateSelect(builder.CreateICmpEQ(selector, to_clause ? type : number),
                                          to_clause ? number : type, translated);
    }
    return builder.CreateInsertValue(exception, translated, 1);
}

/// In its own function the loop's pointers come from memory. This keeps what was known of them: that two
/// allocations never overlap.
void keep_distinct_objects(const LongLoop& loop, function_ref<Instruction*(Instruction*)> clone_of) {
    constexpr unsigned most_objects = 32;
    MapVector<const Value*, SmallVector<Instruction*>> accesses;
    for (BasicBlock* block : loop.blocks)
        for (Instruction& access : *block)
            if (const Value* pointer = getLoadStorePointerOperand(&access))
                if (const Value* object = getUnderlyingObject(pointer); isIdentifiedObject(object))
                    if (accesses.size() < most_objects || accesses.contains(object))
                        accesses[object].push_back(clone_of(&access));

    LLVMContext& context = loop.function->getContext();
    MDBuilder metadata(context);
    MDNode* domain = metadata.createAnonymousAliasScopeDomain();
    SmallVector<Metadata*> scopes;
    while (scopes.size() < accesses.size())
        scopes.push_back(metadata.createAnonymousAliasScope(domain));
    for (const auto& [scope, entry] : zip(scopes, accesses)) {
        SmallVector<Metadata*> others = scopes;
        erase(others, scope);
        for (Instruction* access : entry.second) {
            const auto extend = [&](unsigned kind, ArrayRef<Metadata*> more) {
                access->setMetadata(
                    kind, MDNode::concatenate(access->getMetadata(kind), MDNode::get(context, more)));
            };
            extend(LLVMContext::MD_alias_scope, scope);
            extend(LLVMContext::MD_noalias, others);
        }
    }
}

/// The stub may use a local at any time, also where markers inside the loop would call it dead.
void remove_lifetime_markers(const LongLoop& loop) {
    for (Value* input : loop.inputs)
        if (isa<AllocaInst>(input))
            for (User* user : make_early_inc_range(input->users()))
                if (auto* marker = dyn_cast<LifetimeIntrinsic>(user))
                    marker->eraseFromParent();
}

/// Calls the control's `finish`, if it is set.
void finish_before(Instruction* point, const State& state, const DebugLoc& location) {
    IRBuilder<> builder(point);
    Type* pointer = builder.getPtrTy();
    Value* slot = state.control(builder, offsetof(abi::LoopControl, finish));
    Value* finish = builder.CreateLoad(pointer, slot);
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateIsNotNull(finish), point, false,
                                  MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
    builder.SetCurrentDebugLocation(location);
    builder.CreateStore(Constant::getNullValue(pointer), slot);
    Value* argument =
        builder.CreateLoad(pointer, state.control(builder, offsetof(abi::LoopControl, argument)));
    builder.CreateCall(FunctionType::get(builder.getVoidTy(), pointer, false), finish, argument)
        ->setDoesNotThrow();
}

/// Lets the code after an exit's phis and landing pad be entered from `from` too, with values from the state.
void join_exit(const LongLoop::Exit& exit, const State& state, BasicBlock* from, const DebugLoc& location) {
    BasicBlock* rest = exit.block->splitBasicBlock(exit.block->getFirstInsertionPt());
    IRBuilder<> builder(from);
    builder.SetCurrentDebugLocation(location);
    for (Instruction* value : exit.values) {
        Value* reloaded = state.load(builder, value);
        if (const auto* pad = dyn_cast<LandingPadInst>(value))
            reloaded = translate_selector(builder, *pad, reloaded, false);
        PHINode* joined = PHINode::Create(value->getType(), 2, "", rest->begin());
        value->replaceAllUsesWith(joined);
        joined->addIncoming(value, exit.block);
        joined->addIncoming(reloaded, from);
    }
    builder.CreateBr(rest);
    finish_before(exit.block->getTerminator(), state, location);
}

} // namespace

void copy_code_generation(const Function& from, Function& to) {
    for (const Attribute& attribute : from.getAttributes().getFnAttrs())
        if (attribute.isStringAttribute() ||
            is_contained({Attribute::UWTable, Attribute::NoUnwind, Attribute::StrictFP,
                          Attribute::OptimizeNone, Attribute::OptimizeForSize, Attribute::StackProtect,
                          Attribute::StackProtectStrong, Attribute::StackProtectReq,
                          Attribute::NullPointerIsValid, Attribute::NoRedZone, Attribute::NoImplicitFloat,
                          Attribute::SpeculativeLoadHardening, Attribute::FnRetThunkExtern,
                          Attribute::ShadowCallStack, Attribute::VScaleRange},
                         attribute.getKindAsEnum()))
            to.addFnAttr(attribute);
    to.addFnAttr(Attribute::NoInline);
}

Function* make_loop_function(Function& holder) {
    LLVMContext& context = holder.getContext();
    auto* function = Function::Create(
        FunctionType::get(Type::getInt32Ty(context), PointerType::getUnqual(context), false),
        GlobalValue::InternalLinkage, holder.getName() + abi::loop_suffix, holder.getParent());
    copy_code_generation(holder, *function);
    function->addParamAttr(0, Attribute::NoAlias);
    if (holder.hasPersonalityFn())
        function->setPersonalityFn(holder.getPersonalityFn());
    return function;
}

Function* extract(const LongLoop& loop, ValueToValueMapTy& to_copy) {
    const auto copy_of = [&]<typename T>(T* original) { return cast<T>(to_copy[original]); };
    Function& holder = *copy_of(loop.function);
    Module& module = *holder.getParent();
    LLVMContext& context = module.getContext();
    IRBuilder<> builder(context);
    Function* function = make_loop_function(holder);
    const State state{loop, function->getArg(0)};

    ValueToValueMapTy to_clone;
    BasicBlock* entry = BasicBlock::Create(context, "", function);
    to_clone[copy_of(loop.preheader)] = entry;
    builder.SetInsertPoint(entry);
    for (Value* input : loop.inputs) {
        auto* load = cast<Instruction>(state.load(builder, input));
        name_after(*load, *input);
        to_clone[copy_of(input)] = load;
    }

    SmallVector<BasicBlock*> clones;
    for (BasicBlock* block : loop.blocks)
        to_clone[copy_of(block)] =
            clones.emplace_back(CloneBasicBlock(copy_of(block), to_clone, "", function));
    for (const LongLoop::Exit& exit : loop.exits) {
        to_clone[copy_of(exit.block)] = clones.emplace_back(BasicBlock::Create(context, "", function));
        for (Instruction* value : exit.values) {
            Instruction* clone = copy_of(value)->clone();
            clone->insertInto(clones.back(), clones.back()->end());
            to_clone[copy_of(value)] = clone;
        }
    }
    remapInstructionsInBlocks(clones, to_clone);
    const auto clone_of = [&]<typename T>(T* original) { return cast<T>(to_clone[copy_of(original)]); };
    keep_distinct_objects(loop, clone_of);

    BasicBlock* header = clone_of(loop.header);
    for (PHINode* phi : loop.carried)
        clone_of(phi)->setIncomingValueForBlock(entry, state.load(builder, phi));
    Value* chunk =
        builder.CreateCall(module.getOrInsertFunction(abi::loop_chunk_function, builder.getInt64Ty()));
    builder.CreateBr(header);

    BasicBlock* back_edge = SplitEdge(clone_of(loop.latch), header);
    BasicBlock* done = BasicBlock::Create(context, "", function);
    back_edge->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(back_edge);
    PHINode* left = PHINode::Create(builder.getInt64Ty(), 2, "", header->begin());
    Value* next = builder.CreateSub(left, builder.getInt64(1));
    left->addIncoming(chunk, entry);
    left->addIncoming(next, back_edge);
    builder.CreateCondBr(builder.CreateIsNull(next), done, header);
    builder.SetInsertPoint(done);
    for (PHINode* phi : loop.carried)
        state.store(builder, phi, clone_of(phi)->getIncomingValueForBlock(back_edge));
    builder.CreateRet(builder.getInt32(abi::ChunkDone));

    for (const auto& [number, exit] : enumerate(loop.exits)) {
        builder.SetInsertPoint(clone_of(exit.block));
        for (Instruction* value : exit.values) {
            const auto* pad = dyn_cast<LandingPadInst>(clone_of(value));
            state.store(builder, value,
                        pad ? translate_selector(builder, *pad, clone_of(value), true) : clone_of(value));
        }
        builder.CreateRet(builder.getInt32(abi::FirstExit + number));
    }

    for (Instruction& instruction : make_early_inc_range(instructions(*function)))
        if (isa<LifetimeIntrinsic>(instruction) && !isa<AllocaInst>(instruction.getOperand(0)))
            instruction.eraseFromParent();
    return function;
}

Function* make_stub(Function& holder, const Function& extracted) {
    auto* stub = Function::Create(extracted.getFunctionType(), GlobalValue::InternalLinkage,
                                  extracted.getName(), holder.getParent());
    copy_code_generation(holder, *stub);
    stub->removeFnAttr(Attribute::OptimizeForSize);
    stub->setComdat(holder.getComdat());
    // Its callers must assume nothing from the body: new code takes its place.
    stub->addFnAttr(Attribute::OptimizeNone);
    IRBuilder<> builder(BasicBlock::Create(stub->getContext(), "", stub));
    builder.CreateRet(builder.CreateCall(
        InlineAsm::get(FunctionType::get(builder.getInt32Ty(), builder.getPtrTy(), false),
                       Target::of(holder).facts.set_to_zero, "=r,r,~{memory},~{flags}", true),
        stub->getArg(0)));
    static_assert(abi::NotRun == 0);
    return stub;
}

// The detour leaves the loop and comes back in through its preheader, so the optimizer still sees the loop's
// own induction variables.
void divert(const LongLoop& loop, Function& stub, GlobalVariable& gate) {
    Function& function = *loop.function;
    LLVMContext& context = function.getContext();
    const auto new_block = [&] { return BasicBlock::Create(context, "", &function); };
    const DebugLoc location = function.getSubprogram()
                                  ? DebugLoc(DILocation::get(context, 0, 0, function.getSubprogram()))
                                  : DebugLoc();
    remove_lifetime_markers(loop);
    // The loop now reads its gate, whatever was inferred of the function before.
    function.removeFnAttr(Attribute::Memory);

    IRBuilder<> builder(&*function.getEntryBlock().begin());
    const State state{loop, builder.CreateAlloca(loop.state)};
    const auto move_to = [&](BasicBlock* block) {
        builder.SetInsertPoint(block);
        builder.SetCurrentDebugLocation(location);
    };

    // Diverting an earlier loop may have split the preheader.
    BasicBlock* preheader =
        *find_if(predecessors(loop.header), [&](BasicBlock* each) { return each != loop.latch; });
    BasicBlock* reentry = SplitBlockPredecessors(loop.header, preheader, "");
    BasicBlock* check = SplitBlockPredecessors(loop.header, loop.latch, "");
    BasicBlock* latch = SplitBlockPredecessors(loop.header, check, "");
    BasicBlock* countdown = new_block();
    BasicBlock* spill = new_block();
    BasicBlock* call = new_block();
    BasicBlock* reload = new_block();

    builder.SetInsertPoint(preheader->getTerminator());
    builder.CreateMemSet(state.address, builder.getInt8(0), sizeof(abi::LoopControl), Align(8));

    const auto end_at_gate = [&](BasicBlock* block, BasicBlock* if_set, BasicBlock* if_clear) {
        block->getTerminator()->eraseFromParent();
        move_to(block);
        Value* set = builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), &gate, true));
        builder.CreateCondBr(set, if_set, if_clear, MDBuilder(context).createUnlikelyBranchWeights());
    };
    end_at_gate(preheader, spill, reentry);
    end_at_gate(check, countdown, latch);

    move_to(countdown);
    static_assert(offsetof(abi::LoopControl, iterations) == 0);
    // Volatile, or the count would take one of the loop's registers.
    Value* left =
        builder.CreateSub(builder.CreateLoad(builder.getInt64Ty(), state.address, true), builder.getInt64(1));
    builder.CreateStore(left, state.address);
    builder.CreateCondBr(builder.CreateICmpSGT(left, builder.getInt64(0)), latch, spill);

    move_to(spill);
    for (const auto& [input, current] : zip(loop.inputs, loop.current_inputs))
        state.store(builder, input, current);
    for (PHINode* phi : loop.carried) {
        PHINode* next = PHINode::Create(phi->getType(), 2, "", spill->begin());
        next->addIncoming(phi->getIncomingValueForBlock(reentry), preheader);
        next->addIncoming(phi->getIncomingValueForBlock(latch), countdown);
        state.store(builder, phi, next);
    }
    finish_before(builder.CreateBr(call), state, location);

    move_to(call);
    SwitchInst* outcome = builder.CreateSwitch(builder.CreateCall(&stub, state.address), reload);
    outcome->addCase(builder.getInt32(abi::ChunkDone), call);
    for (const auto& [number, exit] : enumerate(loop.exits)) {
        BasicBlock* leave = new_block();
        outcome->addCase(builder.getInt32(abi::FirstExit + number), leave);
        join_exit(exit, state, leave, location);
    }

    move_to(reload);
    for (PHINode* phi : loop.carried) {
        PHINode* start = PHINode::Create(phi->getType(), 2, "", reentry->begin());
        start->addIncoming(phi->getIncomingValueForBlock(reentry), preheader);
        start->addIncoming(state.load(builder, phi), reload);
        phi->setIncomingValueForBlock(reentry, start);
    }
    builder.CreateBr(reentry);
}

} // namespace halo::plugin
