// The state is an abi::LoopControl, and then a word for each carried value and each input. At the function's
// end, the first of those words holds its result.
#include "shim/plugin/dispatch_loop.hpp"

#include "shim/abi/file.hpp"
#include "shim/plugin/container.hpp"
#include "shim/plugin/long_loop.hpp"
#include "shim/processor/target.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace halo::plugin {
namespace {

constexpr unsigned control_words = sizeof(abi::LoopControl) / sizeof(std::uint64_t);

Value* word_of(IRBuilder<>& builder, Value* state, std::size_t index) {
    return builder.CreateConstGEP1_64(builder.getInt64Ty(), state, control_words + index);
}

SmallVector<Value*> live_values(const DispatchLoop& loop) {
    SmallVector<Value*> live(make_pointer_range(loop.top->phis()));
    append_range(live, loop.inputs);
    return live;
}

/// Gives a copy of a function's blocks its own labels, and its own tables of them.
void map_labels(ArrayRef<BasicBlock*> blocks, Module& module, ValueToValueMapTy& to_clone) {
    Function& from = *blocks.front()->getParent();
    for (BasicBlock* block : blocks)
        if (block->hasAddressTaken())
            to_clone[BlockAddress::get(block)] = BlockAddress::get(cast<BasicBlock>(to_clone[block]));
    const auto is_of_it = [&](const Value* label) {
        return isa<BlockAddress>(label) && cast<BlockAddress>(label)->getFunction() == &from;
    };
    for (GlobalVariable* table : to_vector(make_pointer_range(module.globals()))) {
        if (!is_label_table(*table) || none_of(table->getInitializer()->operand_values(), is_of_it))
            continue;
        auto* copy = new GlobalVariable(module, table->getValueType(), table->isConstant(),
                                        GlobalValue::InternalLinkage,
                                        MapValue(table->getInitializer(), to_clone), table->getName());
        copy->copyAttributesFrom(table);
        to_clone[table] = copy;
    }
}

/// Sends the loop's ways back to `top` through a count, and returns at the end of a chunk.
void count_iterations(BasicBlock& top, BasicBlock& entry, Value* state) {
    IRBuilder<> builder(entry.getTerminator());
    Value* chunk = builder.CreateCall(
        top.getModule()->getOrInsertFunction(abi::loop_chunk_function, builder.getInt64Ty()));
    SetVector<BasicBlock*> latches(from_range, predecessors(&top));
    latches.remove(&entry);
    BasicBlock* back_edge = SplitBlockPredecessors(&top, latches.getArrayRef(), "");
    BasicBlock* done = BasicBlock::Create(top.getContext(), "", top.getParent());
    builder.SetInsertPoint(done);
    for (const auto& [index, phi] : enumerate(top.phis()))
        builder.CreateStore(phi.getIncomingValueForBlock(back_edge), word_of(builder, state, index));
    builder.CreateRet(builder.getInt32(abi::ChunkDone));

    // The count stays in the state, since an interpreter has no register to spare.
    static_assert(offsetof(abi::LoopControl, iterations) == 0);
    builder.SetInsertPoint(entry.getTerminator());
    builder.CreateStore(chunk, state, true);
    back_edge->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(back_edge);
    Value* left =
        builder.CreateSub(builder.CreateLoad(builder.getInt64Ty(), state, true), builder.getInt64(1));
    builder.CreateStore(left, state, true);
    builder.CreateCondBr(builder.CreateIsNull(left), done, &top);
}

/// Takes the live values, and returns the loop's outcome, with the carried values or the function's result.
Function* make_helper(const DispatchLoop& loop, Function& stub) {
    LLVMContext& context = stub.getContext();
    IRBuilder<> builder(context);
    const SmallVector<Value*> live = live_values(loop);
    const std::size_t results = std::max<std::size_t>(live.size() - loop.inputs.size(), 1);
    auto* type = FunctionType::get(
        StructType::get(context, SmallVector<Type*>(1 + results, builder.getInt64Ty())),
        to_vector(map_range(live, [](const Value* each) { return each->getType(); })), false);
    Function* helper = Function::Create(type, GlobalValue::InternalLinkage,
                                        loop.function->getName() + ".detour", stub.getParent());
    helper->setCallingConv(Target::of(stub).convention_for(live.size(), 1 + results));
    helper->setComdat(loop.function->getComdat());
    copy_code_generation(*loop.function, *helper);
    for (const auto kind : {Attribute::StackProtect, Attribute::StackProtectStrong})
        helper->removeFnAttr(kind);

    builder.SetInsertPoint(BasicBlock::Create(context, "", helper));
    Value* state = builder.CreateAlloca(
        ArrayType::get(builder.getInt64Ty(), control_words + std::max(live.size(), results)));
    for (Argument& value : helper->args())
        builder.CreateStore(&value, word_of(builder, state, value.getArgNo()));
    BasicBlock* call = BasicBlock::Create(context, "", helper);
    BasicBlock* end = BasicBlock::Create(context, "", helper);
    builder.CreateBr(call);
    builder.SetInsertPoint(call);
    Value* outcome = builder.CreateCall(&stub, state);
    builder.CreateCondBr(builder.CreateICmpEQ(outcome, builder.getInt32(abi::ChunkDone)), call, end);
    builder.SetInsertPoint(end);
    SmallVector<Value*> answer{builder.CreateZExt(outcome, builder.getInt64Ty())};
    for (const std::size_t index : seq(results))
        answer.push_back(
            builder.CreateFreeze(builder.CreateLoad(builder.getInt64Ty(), word_of(builder, state, index))));
    builder.CreateAggregateRet(answer.data(), answer.size());
    return helper;
}

} // namespace

Function* extract(const DispatchLoop& loop, ValueToValueMapTy& to_copy) {
    const auto copy_of = [&]<typename T>(T* original) { return cast<T>(to_copy[original]); };
    Function* function = make_loop_function(*copy_of(loop.function));
    Value* state = function->getArg(0);
    BasicBlock* entry = BasicBlock::Create(function->getContext(), "", function);
    IRBuilder<> builder(entry);
    ValueToValueMapTy to_clone;
    SmallVector<Value*> carried;
    for (const auto& [index, value] : enumerate(live_values(loop))) {
        Value* loaded = builder.CreateLoad(value->getType(), word_of(builder, state, index));
        if (is_contained(loop.inputs, value))
            to_clone[copy_of(value)] = loaded;
        else
            carried.push_back(loaded);
    }
    for (Instruction* value : loop.remade) {
        Instruction* clone = copy_of(value)->clone();
        clone->insertInto(entry, isa<AllocaInst>(clone) ? entry->begin() : entry->end());
        to_clone[copy_of(value)] = clone;
    }
    const auto blocks = to_vector(map_range(loop.blocks, copy_of));
    SmallVector<BasicBlock*> clones;
    for (BasicBlock* block : blocks)
        to_clone[block] = clones.emplace_back(CloneBasicBlock(block, to_clone, "", function));
    map_labels(blocks, *function->getParent(), to_clone);
    for (BasicBlock* clone : clones) {
        for (PHINode& phi : clone->phis())
            phi.removeIncomingValueIf(
                [&](unsigned index) { return !to_clone.count(phi.getIncomingBlock(index)); }, false);
        for (Instruction& each : make_early_inc_range(*clone))
            if (isa<LifetimeIntrinsic>(each) &&
                !isa_and_nonnull<AllocaInst>(to_clone.lookup(each.getOperand(0))))
                each.eraseFromParent();
    }
    BasicBlock& top = *clones.front();
    builder.CreateBr(&top);
    clones.push_back(entry);
    remapInstructionsInBlocks(clones, to_clone);
    for (const auto& [phi, start] : zip(top.phis(), carried))
        phi.addIncoming(start, entry);

    for (BasicBlock* block : clones) {
        auto* exit = dyn_cast<ReturnInst>(block->getTerminator());
        if (!exit)
            continue;
        builder.SetInsertPoint(exit);
        if (Value* result = exit->getReturnValue())
            builder.CreateStore(result, word_of(builder, state, 0));
        builder.CreateRet(builder.getInt32(abi::FirstExit));
        exit->eraseFromParent();
    }
    count_iterations(top, *entry, state);
    return function;
}

void divert(const DispatchLoop& loop, Function& stub, GlobalVariable& gate) {
    Function& function = *loop.function;
    LLVMContext& context = function.getContext();
    // The loop now reads its gate, whatever was inferred of the function before.
    function.removeFnAttr(Attribute::Memory);
    Function* helper = make_helper(loop, stub);
    BasicBlock* header = loop.top->getSingleSuccessor();
    BasicBlock* detour = BasicBlock::Create(context, "", &function);
    BasicBlock* back = BasicBlock::Create(context, "", &function);
    BasicBlock* end = BasicBlock::Create(context, "", &function);
    loop.top->getTerminator()->eraseFromParent();
    IRBuilder<> builder(loop.top);
    if (function.getSubprogram())
        builder.SetCurrentDebugLocation(DILocation::get(context, 0, 0, function.getSubprogram()));
    builder.CreateCondBr(builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), &gate, true)),
                         detour, header, MDBuilder(context).createUnlikelyBranchWeights());

    builder.SetInsertPoint(detour);
    const SmallVector<Value*> live = live_values(loop);
    CallInst* answer = builder.CreateCall(helper, live);
    answer->setCallingConv(helper->getCallingConv());
    builder.CreateCondBr(builder.CreateIsNull(builder.CreateExtractValue(answer, 0)), back, end);
    static_assert(abi::NotRun == 0);
    const auto result = [&](std::size_t index, Type* type) {
        Value* word = builder.CreateExtractValue(answer, 1 + index);
        return type->isPointerTy() ? builder.CreateIntToPtr(word, type) : builder.CreateTrunc(word, type);
    };
    builder.SetInsertPoint(back);
    for (PHINode& phi : header->phis()) {
        Value* value = phi.getIncomingValueForBlock(loop.top);
        const auto* carried = dyn_cast<PHINode>(value);
        const bool changes = carried && carried->getParent() == loop.top;
        phi.addIncoming(changes ? result(find(live, value) - live.begin(), phi.getType()) : value, back);
    }
    builder.CreateBr(header);
    builder.SetInsertPoint(end);
    builder.CreateRet(function.getReturnType()->isVoidTy() ? nullptr : result(0, function.getReturnType()));
}

} // namespace halo::plugin
