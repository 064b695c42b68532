#include "worker/optimize/loops/body.hpp"
#include "worker/optimize/loops/lane_tests.hpp"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace halo::worker {

void widen(Lanes& lanes, unsigned widest, unsigned narrowest) {
    Loop& loop = lanes.loop;
    BasicBlock* header = loop.getHeader();
    BasicBlock* preheader = loop.getLoopPreheader();
    BasicBlock* exit = loop.getExitBlock();
    IRBuilder<> builder(header->getContext());
    Type* word = builder.getInt64Ty();

    const LaneTests tests(lanes, lanes.evolution.getConstant(word, widest));
    Frame frame{lanes};
    for (const auto& [counter, step] : lanes.steps)
        frame.steps[counter] = lanes.footprints.expand(step);
    for (const auto& [access, footprint] : lanes.accesses)
        if (footprint.regular)
            frame.steps[access->getUser()] = lanes.footprints.expand(footprint.stride);
    Value* last =
        lanes.footprints.expand(lanes.evolution.getTruncateOrZeroExtend(lanes.last_iteration, word));

    LoopBlocksRPO order(&loop);
    order.perform(&lanes.loops);
    copy_if(order, std::back_inserter(frame.blocks),
            [&](BasicBlock* block) { return block != loop.getLoopLatch(); });
    frame.blocks.push_back(loop.getLoopLatch());
    BasicBlock* scalar_body = frame.blocks.front() = header->splitBasicBlock(header->getFirstNonPHIIt());
    BasicBlock* latch = frame.blocks.back();
    header->getTerminator()->eraseFromParent();

    builder.SetInsertPoint(header);
    PHINode* number = builder.CreatePHI(word, 2);
    number->addIncoming(builder.getInt64(0), preheader);
    for (unsigned width = widest; width >= narrowest; width /= 2) {
        const auto body = lanes.form == Lanes::Form::Vector ? make_vector_body(frame, width)
                                                            : make_jammed_body(frame, width);
        IRBuilder<>& end = body->emit();
        for (PHINode* counter : make_first_range(lanes.steps))
            counter->addIncoming(body->advance(*counter, width), end.GetInsertBlock());
        for (PHINode& result : exit->phis())
            result.addIncoming(body->lane(result.getIncomingValueForBlock(latch), width - 1),
                               end.GetInsertBlock());
        Value* next = end.CreateAdd(number, end.getInt64(width));
        number->addIncoming(next, end.GetInsertBlock());
        end.CreateCondBr(end.CreateICmpULE(next, last), header, exit,
                         MDBuilder(end.getContext()).createBranchWeights(15, 1));

        Value* fits = builder.CreateICmpUGE(builder.CreateSub(last, number), builder.getInt64(width - 1));
        BasicBlock* narrower = BasicBlock::Create(builder.getContext(), "", header->getParent());
        builder.CreateCondBr(builder.CreateAnd(fits, tests.pass(builder, number, builder.getInt64(width))),
                             body->entry(), narrower,
                             MDBuilder(builder.getContext()).createBranchWeights(width == widest ? 7 : 1, 1));
        builder.SetInsertPoint(narrower);
    }
    builder.CreateBr(scalar_body);
    builder.SetInsertPoint(latch->getTerminator());
    number->addIncoming(builder.CreateAdd(number, builder.getInt64(1)), latch);
}

} // namespace halo::worker
