#include "worker/instrument/settings_scan.hpp"

#include "worker/instrument/timing.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace halo::worker {
namespace {

using Role = Candidate::Role;

constexpr unsigned largest_function = 3000; // instructions; specialising copies the whole function
constexpr unsigned most_derived_values = 64;

/// Whether a value is computed from the same things in each iteration. Memory may still change under a load.
bool repeats(const Value* value, const Loop& loop, unsigned depth = 0) {
    if (loop.isLoopInvariant(value))
        return true;
    return depth < 6 && isa<LoadInst, GetElementPtrInst, CastInst, BinaryOperator>(value) &&
           all_of(
               cast<Instruction>(value)->operand_values(),
               [&](const Value* operand) { return repeats(operand, loop, depth + 1); });
}

bool is_integer(const Value& value) {
    return value.getType()->isIntegerTy() && value.getType()->getIntegerBitWidth() <= 64 &&
           !value.use_empty();
}

bool is_source(const Instruction& instruction, const LoopInfo& loops) {
    using namespace PatternMatch;
    const auto* load = dyn_cast<LoadInst>(&instruction);
    const bool container_size =
        match(&instruction, m_Sub(m_PtrToInt(m_Load(m_Value())), m_PtrToInt(m_Load(m_Value()))));
    const Loop* loop = loops.getLoopFor(instruction.getParent());
    return is_integer(instruction) && ((load && load->isSimple()) || container_size) &&
           (!loop || repeats(&instruction, *loop));
}

bool leaves_loop(const Instruction& terminator, const LoopInfo& loops) {
    const Loop* loop = loops.getLoopFor(terminator.getParent());
    return loop && loop->isLoopExiting(terminator.getParent());
}

std::optional<Role> role_of(const llvm::Use& use, const LoopInfo& loops) {
    const auto* user = cast<Instruction>(use.getUser());
    const bool second = use.getOperandNo() == 1;
    if (user->isIntDivRem())
        return second ? std::optional(Role::Divisor) : std::nullopt;
    if (user->isShift() && second)
        return Role::Shift;
    if (user->getOpcode() == Instruction::Mul && !isa<Constant>(user->getOperand(second ? 0 : 1)))
        return Role::Factor;
    if (is_size_of_copy(use))
        return Role::Size;
    if (isa<BranchInst, SwitchInst, SelectInst>(user) && use.getOperandNo() == 0)
        return Role::Flag;
    if (isa<ICmpInst>(user) && !isa<Constant>(user->getOperand(second ? 0 : 1)) &&
        any_of(user->users(), [&](const User* each) {
            return isa<BranchInst>(each) && leaves_loop(*cast<Instruction>(each), loops);
        }))
        return Role::Bound;
    return std::nullopt;
}

/// Whether a value would become a constant along with its operand, given that the other settings do too.
bool follows(const Instruction& user, const SetVector<const Value*>& known, const LoopInfo& loops) {
    const Loop* loop = loops.getLoopFor(user.getParent());
    if (isa<PHINode>(user))
        return !loops.isLoopHeader(user.getParent()) ||
               none_of(user.operand_values(), [](const Value* each) { return isa<BinaryOperator>(each); });
    if (!isa<CastInst, BinaryOperator, ICmpInst, SelectInst, FreezeInst, MinMaxIntrinsic>(user))
        return false;
    return all_of(user.operand_values(), [&](const Value* operand) {
        return isa<Constant>(operand) || known.contains(operand) ||
               (loop ? repeats(operand, *loop) : !isa<ICmpInst>(user));
    });
}

/// Leaves in `known` the values that follow the source.
std::vector<Candidate::Use> uses_of(Value& source, const LoopInfo& loops, SetVector<const Value*>& known) {
    std::vector<Candidate::Use> found;
    known.insert(&source);
    for (size_t i = 0; i < known.size() && i < most_derived_values; ++i) {
        for (const llvm::Use& use : known[i]->uses()) {
            auto* user = cast<Instruction>(use.getUser());
            if (const std::optional<Role> role = role_of(use, loops))
                found.push_back({user, *role});
            if (follows(*user, known, loops))
                known.insert(user);
            // A loop that counts down from the value, or steps by it.
            else if (isa<PHINode>(user))
                found.push_back({user, Role::Bound});
            else if (isa<BinaryOperator, GetElementPtrInst>(user) && isa<PHINode>(user->getOperand(0)) &&
                     is_contained(user->users(), user->getOperand(0)))
                found.push_back({user, Role::Factor});
        }
    }
    return found;
}

/// A guard for it would only be the same branch again.
bool is_one_branch(Value& source, ArrayRef<Candidate::Use> uses, const LoopInfo& loops) {
    return uses.size() == 1 && uses.front().role == Role::Flag &&
           loops.getLoopDepth(uses.front().user->getParent()) <=
               loops.getLoopDepth(point_after(source)->getParent());
}

bool can_be_copied(const Function& function) {
    return function.getInstructionCount() <= largest_function && !function.isVarArg() &&
           !function.callsFunctionThatReturnsTwice() && none_of(function, [](const BasicBlock& block) {
               return block.hasAddressTaken() || block.getTerminatingMustTailCall();
           });
}

} // namespace

std::vector<Candidate> find_candidates(Function& function) {
    std::vector<Candidate> candidates;
    if (!can_be_copied(function))
        return candidates;
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    SmallPtrSet<const Value*, 32> parts;   // of sources that may be secrets
    SmallPtrSet<const Value*, 32> settled; // along with a candidate
    const auto consider = [&](Value& source) {
        SetVector<const Value*> known;
        std::vector<Candidate::Use> uses = uses_of(source, loops, known);
        Instruction* point = uses.empty() ? nullptr : where_timing_reveals(source, loops, dominators);
        (point ? settled : parts).insert_range(known);
        if (point && !is_one_branch(source, uses, loops))
            candidates.push_back({&source, point, std::move(uses)});
    };
    for (Argument& argument : function.args())
        if (is_integer(argument))
            consider(argument);
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function))
        for (Instruction& instruction : *block)
            if (is_source(instruction, loops) ||
                (parts.contains(&instruction) && !settled.contains(&instruction) && is_integer(instruction) &&
                 !isa<PHINode>(instruction)))
                consider(instruction);
    return candidates;
}

} // namespace halo::worker
