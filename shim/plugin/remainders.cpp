#include "shim/plugin/remainders.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace halo::plugin {

void count_remainders(const Loop& loop) {
    BasicBlock* preheader = loop.getLoopPreheader();
    BasicBlock* latch = loop.getLoopLatch();
    if (!preheader || !latch)
        return;
    SmallVector<Instruction*> remainders;
    for (PHINode& count : loop.getHeader()->phis()) {
        if (!count.getType()->isIntegerTy() ||
            !match(count.getIncomingValueForBlock(preheader), m_ZeroInt()) ||
            !match(count.getIncomingValueForBlock(latch), m_NUWAdd(m_Specific(&count), m_One())))
            continue;
        for (User* user : count.users())
            if (Value* divisor = nullptr; match(user, m_URem(m_Specific(&count), m_Value(divisor))) &&
                                          loop.contains(cast<Instruction>(user)) && !isa<Constant>(divisor) &&
                                          loop.isLoopInvariant(divisor))
                remainders.push_back(cast<Instruction>(user));
    }

    for (Instruction* remainder : remainders) {
        Type* type = remainder->getType();
        Constant* zero = ConstantInt::get(type, 0);
        PHINode* counter = PHINode::Create(type, 2, "", loop.getHeader()->begin());
        IRBuilder<> builder(latch->getTerminator());
        Value* next = builder.CreateNUWAdd(counter, ConstantInt::get(type, 1));
        counter->addIncoming(zero, preheader);
        counter->addIncoming(
            builder.CreateSelect(builder.CreateICmpEQ(next, remainder->getOperand(1)), zero, next), latch);
        remainder->replaceAllUsesWith(counter);
        remainder->eraseFromParent();
    }
}

} // namespace halo::plugin
