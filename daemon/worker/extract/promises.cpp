#include "worker/extract/promises.hpp"

#include "worker/load/calls.hpp"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned type_kinds[] = {LLVMContext::MD_tbaa, LLVMContext::MD_tbaa_struct};

/// Copies types to under a root of their own, where they say nothing of any others.
class TypeTree {
public:
    explicit TypeTree(std::size_t number) : number_(number) {}

    MDNode* copy(MDNode* node) {
        if (MDNode* known = copies_.lookup(node))
            return known;
        SmallVector<Metadata*> operands(node->operands());
        for (Metadata*& operand : operands)
            if (auto* inner = dyn_cast_or_null<MDNode>(operand); inner && inner != node)
                operand = copy(inner);
        if (operands.size() == 1)
            operands = {MDString::get(node->getContext(), std::to_string(number_))};
        return copies_[node] = MDNode::get(node->getContext(), operands);
    }

private:
    std::size_t number_;
    DenseMap<MDNode*, MDNode*> copies_;
};

/// A function joins the group of its callers if they are all in one, and the build saw through their calls.
class Groups {
public:
    const Function* leader_of(const Function& function) {
        if (const auto [known, added] = leaders_.try_emplace(&function, &function); !added)
            return known->second;
        const Function* leader = nullptr;
        for (const User* user : function.users()) {
            const auto* call = dyn_cast<CallBase>(user);
            if (!call || !SectionModule::was_seen_through(*call))
                return &function;
            if (call->getFunction() == &function)
                continue;
            const Function* callers = leader_of(*call->getFunction());
            if (leader && leader != callers)
                return &function;
            leader = callers;
        }
        return leaders_[&function] = leader ? leader : &function;
    }

private:
    DenseMap<const Function*, const Function*> leaders_;
};

bool ends_loop(const Value& test, const Loop& loop) {
    return isa<ICmpInst>(test) && any_of(test.users(), [&](const User* user) {
               const auto* branch = dyn_cast<BranchInst>(user);
               return branch && loop.contains(branch) && loop.isLoopExiting(branch->getParent());
           });
}

/// The counters that their loops test against a bound, with their next values and those tests.
SmallPtrSet<const Value*, 32> find_loop_control(Function& function) {
    SmallPtrSet<const Value*, 32> control;
    const LoopInfo loops((DominatorTree(function)));
    for (const Loop* loop : loops.getLoopsInPreorder()) {
        for (PHINode& counter : loop->getHeader()->phis()) {
            for (Value* next : counter.incoming_values()) {
                if (!isa<BinaryOperator, GetElementPtrInst>(next) ||
                    !is_contained(cast<Instruction>(next)->operand_values(), &counter))
                    continue;
                for (const User* test :
                     concat<User* const>(to_vector(counter.users()), to_vector(next->users())))
                    if (ends_loop(*test, *loop))
                        control.insert({&counter, next, test});
            }
        }
    }
    return control;
}

bool passes_value_on(const Value& value) {
    return isa<BinaryOperator, CastInst, GetElementPtrInst, PHINode, SelectInst, FreezeInst>(value);
}

bool is_address(const Use& use) {
    const User* user = use.getUser();
    return isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1) ||
           (isa<MemIntrinsic>(user) && use->getType()->isPointerTy());
}

} // namespace

void separate_types(const SectionModule& section) {
    Groups groups;
    std::map<const Function*, TypeTree> trees;
    for (const SectionModule::Member& member : section.members()) {
        TypeTree& tree = trees.try_emplace(groups.leader_of(*member.function), trees.size()).first->second;
        for (Instruction& instruction : instructions(*member.function))
            for (const unsigned kind : type_kinds)
                if (MDNode* types = instruction.getMetadata(kind))
                    instruction.setMetadata(kind, tree.copy(types));
    }
}

void forget_types(Function& function) {
    for (Instruction& instruction : instructions(function))
        for (const unsigned kind : type_kinds)
            instruction.setMetadata(kind, nullptr);
}

void allow_overflow(Function& function) {
    const auto control = find_loop_control(function);
    SmallPtrSet<const Value*, 32> data;
    SmallVector<Instruction*> pending;
    const auto add = [&](Value* value) {
        if (passes_value_on(*value) && !control.contains(value) && data.insert(value).second)
            pending.push_back(cast<Instruction>(value));
    };
    for (Instruction& user : instructions(function)) {
        if (passes_value_on(user) || control.contains(&user))
            continue;
        if (isa<ICmpInst>(user))
            user.dropPoisonGeneratingFlags();
        if (auto* call = dyn_cast<IntrinsicInst>(&user); call && call->getIntrinsicID() == Intrinsic::abs)
            call->setArgOperand(1, ConstantInt::getFalse(user.getContext()));
        for (const Use& use : user.operands())
            if (!is_address(use))
                add(use);
    }
    while (!pending.empty()) {
        Instruction& each = *pending.pop_back_val();
        if (isa<OverflowingBinaryOperator, GetElementPtrInst, PossiblyNonNegInst, TruncInst>(each))
            each.dropPoisonGeneratingFlags();
        for (Value* operand : each.operand_values())
            if (!isa<GetElementPtrInst>(each) || operand->getType()->isPointerTy())
                add(operand);
    }
}

void forget_value_attributes(CallBase& call) {
    AttributeMask promises;
    for (const auto kind : {Attribute::NoUndef, Attribute::NonNull, Attribute::Range, Attribute::NoFPClass})
        promises.addAttribute(kind);
    Function& callee = *call.getCalledFunction();
    call.removeRetAttrs(promises);
    callee.removeRetAttrs(promises);
    for (const unsigned number : seq(callee.arg_size())) {
        call.removeParamAttrs(number, promises);
        callee.removeParamAttrs(number, promises);
    }
}

} // namespace halo::worker
