#include "worker/optimize/loops/body.hpp"

#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace halo::worker {

Body::Body(const Frame& frame, unsigned width)
    : frame_(frame), lanes_(frame.lanes), width_(width), builder_(frame.blocks.front()->getContext()),
      domain_(MDBuilder(builder_.getContext()).createAnonymousAliasScopeDomain()) {
    for (BasicBlock* block : frame.blocks)
        blocks_[block] = BasicBlock::Create(block->getContext(), "", block->getParent());
}

Value* Body::advance(PHINode& counter, unsigned number) {
    Value* step = frame_.steps.at(&counter);
    Value* distance = builder_.CreateMul(step, ConstantInt::get(step->getType(), number, false, true));
    return counter.getType()->isPointerTy() ? builder_.CreatePtrAdd(&counter, distance)
                                            : builder_.CreateAdd(&counter, distance);
}

IRBuilder<>& Body::emit() {
    builder_.SetInsertPoint(entry());
    for (PHINode* counter : make_first_range(lanes_.steps))
        start(*counter);
    for (BasicBlock* block : frame_.blocks) {
        builder_.SetInsertPoint(blocks_.at(block));
        for (PHINode& phi : block->phis())
            open(phi);
        SmallVector<Instruction*> instructions;
        for (Instruction& instruction :
             make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator()))
            if (!is_annotation(instruction))
                instructions.push_back(&instruction);
        emit(instructions);
        if (block == frame_.blocks.back())
            break;
        Instruction* branch = block->getTerminator()->clone();
        for (Use& operand : branch->operands())
            operand = isa<BasicBlock>(operand) ? blocks_.at(cast<BasicBlock>(operand)) : lane(operand, 0);
        builder_.Insert(branch);
    }
    for (BasicBlock* block : frame_.blocks) {
        for (PHINode& phi : block->phis()) {
            for (const auto& [value, from] : zip(phi.incoming_values(), phi.blocks())) {
                builder_.SetInsertPoint(blocks_.at(from)->getTerminator());
                complete(phi, value, blocks_.at(from));
            }
        }
    }
    builder_.SetInsertPoint(blocks_.at(frame_.blocks.back()));
    return builder_;
}

MDNode* Body::scope(Instruction& original, unsigned number) {
    MDNode*& found = scopes_[{&original, lanes_.varies(&original) ? number : 0}];
    if (!found) {
        found = MDBuilder(original.getContext()).createAnonymousAliasScope(domain_);
        // The tests hold for one group only, which the declaration at its start tells the optimizer.
        IRBuilder<>(entry(), entry()->begin())
            .CreateNoAliasScopeDeclaration(MDNode::get(original.getContext(), found));
    }
    return found;
}

void Body::describe(Instruction& access, Instruction& original, unsigned number, unsigned of) {
    SmallVector<Metadata*> apart;
    for (const auto& [store, other, allowed] : lanes_.conflicts) {
        // Two that are a fixed distance apart meet in a later group, which the optimizer must go on seeing.
        const bool other_lanes = allowed == Lanes::Overlap::WithinLanes &&
                                 lanes_.accesses.lookup(store).low == lanes_.accesses.lookup(other).low;
        for (const unsigned each : seq(store->getUser() == &original ? of : 0))
            if (allowed == Lanes::Overlap::None || (other_lanes && each != number))
                apart.push_back(scope(instruction_of(*other), each));
    }

    LLVMContext& context = access.getContext();
    AAMDNodes known = lasting_alias_facts(original, lanes_.loop);
    known.Scope = MDNode::concatenate(known.Scope, MDNode::get(context, scope(original, number)));
    known.NoAlias = MDNode::concatenate(known.NoAlias, apart.empty() ? nullptr : MDNode::get(context, apart));
    access.dropUnknownNonDebugMetadata();
    access.setAAMetadata(known);
}

} // namespace halo::worker
