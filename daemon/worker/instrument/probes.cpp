#include "worker/instrument/probes.hpp"

#include "worker/instrument/harness.hpp"
#include "worker/instrument/timing.hpp"
#include "worker/load/calls.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// A value that has missed all its ways this often is no setting, and no longer worth a call.
constexpr std::uint64_t most_misses = 2000;
/// A call in a loop may be an interpreter's, with a target for each operation.
constexpr unsigned profiles_in_loop = 4;

class Instrumenter {
public:
    explicit Instrumenter(SectionModule& section)
        : section_(section), builder_(section.module().getContext()),
          count_value_(section.module().getOrInsertFunction("halo_count_value", builder_.getVoidTy(),
                                                            builder_.getPtrTy(), builder_.getInt64Ty(),
                                                            builder_.getInt32Ty())) {}

    void count(BasicBlock::iterator before, std::size_t counter, Value* condition = nullptr) {
        builder_.SetInsertPoint(before);
        Value* step =
            condition ? builder_.CreateZExt(condition, builder_.getInt64Ty()) : builder_.getInt64(1);
        builder_.CreateStore(builder_.CreateAdd(read(counter), step), address(counter));
    }

    /// The first way is tried in line, since a setting always hits it.
    void count_value(BasicBlock::iterator before, std::size_t counter, Value* source, unsigned ways) {
        builder_.SetInsertPoint(before);
        Value* value = source->getType()->isPointerTy()
                           ? builder_.CreatePtrToInt(source, builder_.getInt64Ty())
                           : builder_.CreateZExt(source, builder_.getInt64Ty());
        value = builder_.CreateFreeze(value);
        Instruction* hit = nullptr;
        Instruction* miss = nullptr;
        SplitBlockAndInsertIfThenElse(builder_.CreateICmpEQ(value, read(counter + 1)), before, &hit, &miss);
        count(hit->getIterator(), counter + 2);
        if (ways == abi::value_ways) {
            builder_.SetInsertPoint(miss);
            miss = SplitBlockAndInsertIfThen(
                builder_.CreateICmpULT(read(counter), builder_.getInt64(most_misses)), miss, false);
        }
        builder_.SetInsertPoint(miss);
        builder_.CreateCall(count_value_, {address(counter), value, builder_.getInt32(ways)})
            ->setDoesNotThrow();
    }

    void count_target(const Probes::PointerCall& site) {
        Value* target = site.call->getCalledOperand();
        if (site.profiles == 1)
            return count_value(site.call->getIterator(), site.counter, target, abi::target_ways);
        builder_.SetInsertPoint(site.call);
        Value* profile =
            builder_.CreateGEP(ArrayType::get(builder_.getInt64Ty(), abi::words_of_targets),
                               address(site.counter), bucket_of(builder_, *target, site.profiles));
        builder_
            .CreateCall(count_value_, {profile, builder_.CreatePtrToInt(target, builder_.getInt64Ty()),
                                       builder_.getInt32(abi::target_ways)})
            ->setDoesNotThrow();
    }

    void redirect(CallBase& call) {
        if (!to_copy_)
            to_copy_ = make_to_copy();
        builder_.SetInsertPoint(&call);
        call.setCalledOperand(builder_.CreateCall(to_copy_, call.getCalledOperand()));
    }

private:
    Value* address(std::size_t counter) {
        return builder_.CreateConstGEP1_64(builder_.getInt64Ty(), section_.counters(), counter);
    }

    Value* read(std::size_t counter) { return builder_.CreateLoad(builder_.getInt64Ty(), address(counter)); }

    /// A function from a member's live address to its copy, which leaves any other address as it is.
    Function* make_to_copy() {
        LLVMContext& context = builder_.getContext();
        Function* function =
            Function::Create(FunctionType::get(builder_.getPtrTy(), builder_.getPtrTy(), false),
                             GlobalValue::InternalLinkage, "halo.to_copy", section_.module());
        function->setDoesNotThrow();
        function->setUWTableKind(UWTableKind::Async);
        const auto returning = [&](Value* value) {
            BasicBlock* block = BasicBlock::Create(context, "", function);
            ReturnInst::Create(context, value, block);
            return block;
        };
        IRBuilder<> builder(BasicBlock::Create(context, "", function));
        const SectionModule::Member& root = section_.root();
        Value* distance =
            builder.CreatePtrDiff(builder.getInt8Ty(), function->getArg(0), section_.address_of(root));
        SwitchInst* choice = builder.CreateSwitch(distance, returning(function->getArg(0)));
        for (const SectionModule::Member& member : section_.members())
            if (library_of(member.record->entry) == 0)
                choice->addCase(builder.getInt64(member.record->entry - root.record->entry),
                                returning(member.function));
        return function;
    }

    SectionModule& section_;
    IRBuilder<> builder_;
    FunctionCallee count_value_;
    Function* to_copy_ = nullptr;
};

} // namespace

Probes lay_out_probes(const SectionModule& section, Sampling sampling) {
    Probes probes;
    const auto take = [&](std::size_t words) { return std::exchange(probes.words, probes.words + words); };
    for (const SectionModule::Member& member : section.members()) {
        probes.starts.push_back(probes.words);
        const DominatorTree dominators(*member.function);
        const LoopInfo loops(dominators);
        for (BasicBlock& block : *member.function) {
            probes.blocks.emplace_back(&block, take(1));
            if (isa<BranchInst, SwitchInst>(block.getTerminator()) && !block.getUniqueSuccessor())
                for (BasicBlock* to : SmallSetVector<BasicBlock*, 8>(succ_begin(&block), succ_end(&block)))
                    if (!to->getUniquePredecessor())
                        probes.edges.push_back({&block, to, take(1)});
            for (Instruction& instruction : block) {
                auto* select = dyn_cast<SelectInst>(&instruction);
                auto* call = dyn_cast<CallBase>(&instruction);
                if (select && select->getCondition()->getType()->isIntegerTy() &&
                    where_timing_reveals(*select, loops, dominators))
                    probes.selects.emplace_back(select, take(1));
                if (!call || !call->isIndirectCall() || call->isMustTailCall())
                    continue;
                const Loop* loop = section.is_shard() ? loops.getLoopFor(&block) : nullptr;
                const unsigned profiles =
                    loop && !loop->isLoopInvariant(call->getCalledOperand()) ? profiles_in_loop : 1;
                probes.indirect_calls.push_back({call, take(profiles * abi::words_of_targets), profiles});
            }
        }
        if (!sampling.values || section.program().own_file().locks_memory())
            continue;
        const bool takes_all = !sampling.valued || sampling.valued->contains(member.record->entry);
        const auto divides = [](const Candidate::Use& use) { return use.role == Candidate::Role::Divisor; };
        for (Candidate& candidate : find_candidates(*member.function))
            if (takes_all || any_of(candidate.uses, divides))
                probes.values.emplace_back(std::move(candidate), take(abi::words_of_values));
    }
    probes.starts.push_back(probes.words);
    return probes;
}

void instrument(SectionModule& section, const Probes& probes) {
    Instrumenter instrumenter(section);
    for (const auto& [block, counter] : probes.blocks)
        instrumenter.count(block->getFirstNonPHIOrDbgOrAlloca(), counter);
    for (const auto& [from, to, counter] : probes.edges)
        instrumenter.count(SplitBlockPredecessors(to, from, "")->getFirstInsertionPt(), counter);
    for (const auto& [select, counter] : probes.selects)
        instrumenter.count(select->getIterator(), counter, select->getCondition());
    for (const Probes::PointerCall& site : probes.indirect_calls) {
        instrumenter.count_target(site);
        if (!section.is_shard())
            instrumenter.redirect(*site.call);
    }
    for (const auto& [candidate, counter] : probes.values)
        instrumenter.count_value(candidate.sampled_before->getIterator(), counter, candidate.source,
                                 abi::value_ways);
    link_harness(section);
}

} // namespace halo::worker
