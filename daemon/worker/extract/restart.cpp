#include "worker/extract/restart.hpp"

using namespace llvm;

namespace halo::worker {
namespace {

/// Threads stop writing the shared counter here.
constexpr std::uint64_t most_counted_misses = 1 << 16;

} // namespace

BasicBlock* count_miss(SectionModule& section, Function& function, IRBuilder<>& builder) {
    const auto new_block = [&] { return BasicBlock::Create(function.getContext(), "", &function); };
    BasicBlock* start = new_block();
    BasicBlock* add = new_block();
    BasicBlock* end = new_block();
    builder.SetInsertPoint(start);
    Value* misses = builder.CreateLoad(builder.getInt64Ty(), section.counters());
    builder.CreateCondBr(builder.CreateICmpULT(misses, builder.getInt64(most_counted_misses)), add, end);
    builder.SetInsertPoint(add);
    builder.CreateStore(builder.CreateAdd(misses, builder.getInt64(1)), section.counters());
    builder.CreateBr(end);
    builder.SetInsertPoint(end);
    return start;
}

void jump_to(FunctionCallee target, CallInst::TailCallKind kind, IRBuilder<>& builder) {
    Function& function = *builder.GetInsertBlock()->getParent();
    CallInst* call = builder.CreateCall(target, SmallVector<Value*>(make_pointer_range(function.args())));
    call->setCallingConv(function.getCallingConv());
    call->setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
    call->setTailCallKind(kind);
    builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
}

BasicBlock* restart_in_original(SectionModule& section, const SectionModule::Member& member) {
    Function& function = *member.function;
    IRBuilder<> builder(function.getContext());
    BasicBlock* start = count_miss(section, function, builder);
    static_assert(offsetof(abi::LoopControl, iterations) == 0);
    if (member.record->is_loop())
        builder.CreateStore(builder.CreateCall(section.chunk()), function.getArg(0));
    jump_to(section.original_of(member),
            &member == &section.root() && !section.is_shard() ? CallInst::TCK_MustTail : CallInst::TCK_Tail,
            builder);
    return start;
}

void set_chunk(Function& function, std::uint64_t iterations) {
    Function* chunk = function.getParent()->getFunction(abi::loop_chunk_function);
    for (User* user : chunk ? to_vector(chunk->users()) : SmallVector<User*>()) {
        if (auto* call = cast<Instruction>(user); call->getFunction() == &function) {
            call->replaceAllUsesWith(
                ConstantInt::get(call->getType(), std::max<std::uint64_t>(iterations, 1)));
            call->eraseFromParent();
        }
    }
}

} // namespace halo::worker
