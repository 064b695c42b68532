// New code cannot have a thread-local, and fibers share threads, so depth is judged by the stack's address
// alone. A hash table holds the pages of stack at which a check has run. A page is deep if several of those
// just above it are in the table. Threads race for the table's entries, and a lost one is only judged again.

#include "worker/extract/recursion.hpp"

#include "processor/backend.hpp"
#include "shim/abi/machine.h"
#include "worker/extract/restart.hpp"
#include "worker/load/calls.hpp"
#include "worker/load/names.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include <bit>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned page_bits = std::countr_zero(abi::least_page_size);
constexpr unsigned table_bits = 10;
constexpr unsigned pages_searched = 32;
constexpr unsigned most_shallow_pages = 4;

/// An entry holds twice its page's number, and one more if the page is deep.
class PageTable {
public:
    static_assert(sizeof(std::uint32_t) << table_bits == RecursionLimit::words * sizeof(std::uint64_t));

    PageTable(IRBuilder<>& builder, GlobalVariable& counters, std::size_t first_word)
        : builder_(builder), start_(builder.CreateConstGEP1_64(builder.getInt64Ty(), &counters, first_word)) {
    }

    /// The entry that this frame's page has if it is not deep.
    Value* own_key() {
        CallInst* stack = builder_.CreateCall(InlineAsm::get(
            FunctionType::get(builder_.getInt64Ty(), false),
            Backend::of(*builder_.GetInsertBlock()->getParent()).facts.read_stack_pointer, "=r", true));
        stack->setDoesNotThrow();
        stack->setOnlyAccessesInaccessibleMemory();
        stack->addFnAttr(Attribute::WillReturn);
        return builder_.CreateShl(
            builder_.CreateTrunc(builder_.CreateLShr(stack, page_bits), builder_.getInt32Ty()), 1);
    }

    Value* read(Value* key) { return builder_.CreateLoad(builder_.getInt32Ty(), place_of(key), true); }
    void write(Value* key, Value* entry) { builder_.CreateStore(entry, place_of(key), true); }

private:
    Value* place_of(Value* key) {
        constexpr std::uint32_t half_golden_ratio = 0x4f1bbcdd;
        Value* hash = builder_.CreateLShr(builder_.CreateMul(key, builder_.getInt32(half_golden_ratio)),
                                          32 - table_bits);
        return builder_.CreateGEP(builder_.getInt32Ty(), start_,
                                  builder_.CreateZExt(hash, builder_.getInt64Ty()));
    }

    IRBuilder<>& builder_;
    Value* start_;
};

void define_judge(Function& function, SectionModule& section, std::size_t first_word) {
    const auto new_block = [&] { return BasicBlock::Create(function.getContext(), "", &function); };
    BasicBlock* entry = new_block();
    BasicBlock* search = new_block();
    BasicBlock* end = new_block();
    IRBuilder<> builder(entry);
    PageTable table(builder, *section.counters(), first_word);
    Value* key = function.getArg(0);
    builder.CreateBr(search);

    builder.SetInsertPoint(search);
    PHINode* distance = builder.CreatePHI(builder.getInt32Ty(), 2);
    PHINode* found = builder.CreatePHI(builder.getInt32Ty(), 2);
    Value* above = builder.CreateAdd(key, distance);
    Value* is_there = builder.CreateICmpEQ(builder.CreateAnd(table.read(above), ~std::uint32_t{1}), above);
    Value* count = builder.CreateAdd(found, builder.CreateZExt(is_there, builder.getInt32Ty()));
    distance->addIncoming(builder.getInt32(2), entry);
    distance->addIncoming(builder.CreateAdd(distance, builder.getInt32(2)), search);
    found->addIncoming(builder.getInt32(0), entry);
    found->addIncoming(count, search);
    builder.CreateCondBr(builder.CreateICmpEQ(distance, builder.getInt32(2 * pages_searched)), end, search);

    builder.SetInsertPoint(end);
    Value* is_deep = builder.CreateICmpUGE(count, builder.getInt32(most_shallow_pages));
    table.write(key, builder.CreateOr(key, builder.CreateZExt(is_deep, builder.getInt32Ty())));
    builder.CreateRet(is_deep);
}

/// A function that enters the page of a key in the table, and returns whether it is deep.
Function* make_judge(SectionModule& section, std::size_t first_word) {
    LLVMContext& context = section.module().getContext();
    Function* judge =
        Function::Create(FunctionType::get(Type::getInt1Ty(context), Type::getInt32Ty(context), false),
                         GlobalValue::InternalLinkage, "halo.is_deep", section.module());
    judge->setCallingConv(CallingConv::PreserveMost);
    judge->setUWTableKind(UWTableKind::Async);
    for (const auto kind : {Attribute::NoUnwind, Attribute::NoInline, Attribute::Cold, Attribute::MinSize,
                            Attribute::OptimizeForSize})
        judge->addFnAttr(kind);
    define_judge(*judge, section, first_word);
    return judge;
}

/// Leaves only a jump in the root, so that its check has no bearing on how the real code uses registers.
void move_body_out(SectionModule& section) {
    Function& root = *section.root().function;
    Function* body = Function::Create(
        root.getFunctionType(), GlobalValue::InternalLinkage,
        section.program().source(*section.root().record).getName() + copy_suffix, section.module());
    body->setCallingConv(root.getCallingConv());
    body->setAttributes(root.getAttributes());
    body->removeFnAttr(Attribute::AlwaysInline);
    body->addFnAttr(Attribute::NoInline);
    body->setPersonalityFn(root.hasPersonalityFn() ? root.getPersonalityFn() : nullptr);
    body->copyMetadata(&root, 0);
    body->splice(body->end(), &root);
    for (const auto& [from, to] : zip(root.args(), body->args()))
        from.replaceAllUsesWith(&to);
    root.setPersonalityFn(nullptr);
    root.setSubprogram(nullptr);
    root.removeFnAttr(Attribute::StackProtectReq);

    IRBuilder<> builder(BasicBlock::Create(root.getContext(), "", &root));
    jump_to(body, CallInst::TCK_MustTail, builder);
}

void check_depth(SectionModule& section, const SectionModule::Member& member, Function& judge,
                 std::size_t first_word) {
    Function& function = *member.function;
    BasicBlock& entry = function.getEntryBlock();
    BasicBlock* body = entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
    BasicBlock* unusual = BasicBlock::Create(function.getContext(), "", &function);
    BasicBlock* unknown = BasicBlock::Create(function.getContext(), "", &function);
    BasicBlock* deep = restart_in_original(section, member);
    entry.getTerminator()->eraseFromParent();

    IRBuilder<> builder(&entry);
    PageTable table(builder, *section.counters(), first_word);
    Value* key = table.own_key();
    Value* known = table.read(key);
    builder.CreateCondBr(builder.CreateICmpEQ(known, key), body, unusual,
                         MDBuilder(function.getContext()).createLikelyBranchWeights());
    builder.SetInsertPoint(unusual);
    builder.CreateCondBr(builder.CreateICmpEQ(known, builder.CreateOr(key, 1)), deep, unknown);
    builder.SetInsertPoint(unknown);
    CallInst* is_deep = builder.CreateCall(&judge, key);
    is_deep->setCallingConv(judge.getCallingConv());
    builder.CreateCondBr(is_deep, deep, body);
}

/// Finds the targets of back edges in a depth-first search of the direct calls.
class Cycles {
public:
    void visit(Function& function) {
        if (!visited_.insert(&function).second)
            return;
        open_.insert(&function);
        for (Instruction& instruction : instructions(function)) {
            if (Function* callee = copied_callee(instruction); open_.contains(callee))
                heads.insert(callee);
            else if (callee)
                visit(*callee);
        }
        open_.erase(&function);
    }

    SmallPtrSet<const Function*, 8> heads;

private:
    SmallPtrSet<const Function*, 32> visited_;
    SmallPtrSet<const Function*, 32> open_;
};

bool calls_through_pointer(const Instruction& instruction) {
    return isa<CallBase>(instruction) && cast<CallBase>(instruction).isIndirectCall();
}

bool may_call_back(const Instruction& instruction) {
    return leaves_section(instruction) && !cast<CallBase>(instruction).hasFnAttr(Attribute::NoCallback) &&
           cast<CallBase>(instruction).getCalledOperand()->getName() != abi::loop_chunk_function;
}

} // namespace

RecursionLimit::RecursionLimit(SectionModule& section, Pointers pointers) : section_(section) {
    Cycles cycles;
    for (const SectionModule::Member& member : section.members()) {
        cycles.visit(*member.function);
        // Other code can come back only through the root's gate.
        if (any_of(instructions(*member.function), may_call_back))
            cycles.heads.insert(section.root().function);
        if (pointers == Pointers::ToCopies && any_of(instructions(*member.function), calls_through_pointer))
            cycles.heads.insert(member.function);
    }
    for (const SectionModule::Member& member : section.members())
        if (cycles.heads.contains(member.function))
            checked_.push_back(&member);
}

bool RecursionLimit::impose(std::size_t first_word) {
    if (checked_.empty())
        return false;
    Function* judge = make_judge(section_, first_word);
    for (const SectionModule::Member* member : checked_) {
        if (!member->function->isVarArg()) {
            if (member == &section_.root())
                move_body_out(section_);
            check_depth(section_, *member, *judge, first_word);
            continue;
        }
        // Variable arguments cannot be passed on, so the calls within the cycle go to the original.
        SmallPtrSet<const Function*, 32> reached{member->function};
        for (SmallVector<Function*> pending{member->function}; !pending.empty();) {
            for (Instruction& instruction : instructions(*pending.pop_back_val())) {
                if (Function* callee = copied_callee(instruction); callee == member->function)
                    cast<CallBase>(instruction).setCalledOperand(section_.address_of(*member));
                else if (callee && reached.insert(callee).second)
                    pending.push_back(callee);
            }
        }
    }
    return true;
}

} // namespace halo::worker
