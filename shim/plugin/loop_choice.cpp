#include "shim/plugin/long_loop.hpp"

#include "shim/abi/file.hpp"
#include "shim/plugin/recursion.hpp"
#include "shim/plugin/remainders.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace halo::plugin {
namespace {

constexpr unsigned deepest_loop = 2;
constexpr unsigned most_loops_per_function = 12;
constexpr unsigned largest_loop = 5000; // instructions
constexpr unsigned most_live_values = 200;

/// The mark of a thread's body that another file starts.
bool returns_only_null(const Function& function) {
    return function.arg_size() == 1 && function.getArg(0)->getType()->isPointerTy() &&
           function.getReturnType()->isPointerTy() && all_of(function, [](const BasicBlock& block) {
               const auto* exit = dyn_cast<ReturnInst>(block.getTerminator());
               return !exit || isa<ConstantPointerNull>(exit->getReturnValue());
           });
}

/// The bodies of threads, and the functions that they call or hand on outside any loop.
SetVector<Function*> entered_once(Module& module, FunctionAnalysisManager& analyses) {
    SetVector<Function*> found;
    for (Function& function : module)
        if (!function.isDeclarationForLinker() && (starts_a_thread(function) || returns_only_null(function)))
            found.insert(&function);
    for (size_t i = 0; i < found.size(); ++i) {
        const LoopInfo& loops = analyses.getResult<LoopAnalysis>(*found[i]);
        for (BasicBlock& block : *found[i]) {
            for (Instruction& instruction : block) {
                // Threads are often started in a loop, by storing the address of their function.
                if (loops.getLoopFor(&block) && !isa<StoreInst>(instruction))
                    continue;
                for (Value* operand : instruction.operand_values())
                    if (auto* named = dyn_cast<Function>(operand); named && !named->isDeclarationForLinker())
                        found.insert(named);
            }
        }
    }
    return found;
}

/// `while (!stop)`, where another thread or a signal handler sets `stop`.
bool polls_a_flag(const Loop& loop) {
    SmallVector<BasicBlock*> exiting;
    loop.getExitingBlocks(exiting);
    return any_of(exiting, [](const BasicBlock* block) {
        return any_of(*block, [](const Instruction& instruction) {
            const auto* load = dyn_cast<LoadInst>(&instruction);
            return load && !load->isSimple() && isa<GlobalVariable>(load->getPointerOperand());
        });
    });
}

/// Whether it is a call that deals with the world outside the program, and might wait for it. That is what
/// reading input or a clock looks like, also through a wrapper. LLVM knows that allocation, copying and
/// mathematics return, and which functions touch only the program's own memory.
bool asks_the_world(const Value* value) {
    const auto* call = dyn_cast<CallBase>(value);
    return call && !isa<IntrinsicInst>(call) && !call->willReturn() && !call->doesNotReturn() &&
           isModSet(call->getMemoryEffects().getModRef(IRMemLocation::InaccessibleMem));
}

/// Whether a test in a loop follows from the loop's own progress, such as a count or a place in a list, and
/// from no answer of the world. `asked` are the loop's calls that ask it.
bool tests_progress(const Value* test, const Loop& loop, ArrayRef<const CallBase*> asked) {
    using namespace PatternMatch;
    if (const Value *first = nullptr, *second = nullptr;
        match(test, m_LogicalOp(m_Value(first), m_Value(second))))
        return tests_progress(first, loop, asked) || tests_progress(second, loop, asked);

    const auto holds_an_answer = [&](const Value* object) {
        return isa<AllocaInst>(object) &&
               any_of(asked, [&](const CallBase* call) { return is_contained(call->args(), object); });
    };
    bool progresses = false;
    SetVector<const Value*> sources;
    sources.insert(test);
    for (size_t i = 0; i < sources.size(); ++i) {
        const auto* source = dyn_cast<Instruction>(sources[i]);
        if (!source || !loop.contains(source))
            continue;
        const auto* load = dyn_cast<LoadInst>(source);
        if (asks_the_world(source) ||
            (load && holds_an_answer(getUnderlyingObject(load->getPointerOperand()))))
            return false;
        progresses |= isa<PHINode>(source) && source->getParent() == loop.getHeader();
        sources.insert(source->value_op_begin(), source->value_op_end());
        if (!load || isa<ConstantData>(load->getPointerOperand()))
            continue;
        // Progress may be kept in memory. To store a constant is only to set a flag.
        for (const User* user : load->getPointerOperand()->users()) {
            const auto* store = dyn_cast<StoreInst>(user);
            if (store && loop.contains(store) && !isa<Constant>(store->getValueOperand())) {
                progresses = true;
                sources.insert(store->getValueOperand());
            }
        }
    }
    return progresses;
}

/// Whether a loop goes on for as long as the world wants, as the main loop of a server does: it asks the
/// world, and no test that each iteration makes would end it by its own progress.
bool serves(const Loop& loop, const DominatorTree& dominators) {
    SmallVector<const CallBase*> asked;
    for (const BasicBlock* block : loop.blocks())
        for (const Instruction& instruction : *block)
            if (asks_the_world(&instruction))
                asked.push_back(cast<CallBase>(&instruction));
    SmallVector<BasicBlock*> exiting;
    SmallVector<BasicBlock*> latches;
    loop.getExitingBlocks(exiting);
    loop.getLoopLatches(latches);
    return !asked.empty() && none_of(exiting, [&](const BasicBlock* block) {
        const Instruction* exit = block->getTerminator();
        return isa<BranchInst, SwitchInst>(exit) &&
               all_of(latches, [&](const BasicBlock* latch) { return dominators.dominates(block, latch); }) &&
               tests_progress(exit->getOperand(0), loop, asked);
    });
}

/// The gate must not cost the original code its vectorization, which needs a counted loop with no call.
bool hides_a_gate(const Loop& loop) {
    return !loop.isInnermost() || any_of(loop.blocks(), [](const BasicBlock* block) {
        return any_of(*block, [](const Instruction& instruction) {
            return (isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction)) ||
                   instruction.isVolatile() || instruction.isAtomic() ||
                   (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)));
        });
    });
}

bool can_move_whole(const Loop& loop) {
    unsigned size = 0;
    for (const BasicBlock* block : loop.blocks()) {
        size += block->size();
        if (block->hasAddressTaken() ||
            !all_of(*block, [](const Instruction& each) { return can_move(each); }))
            return false;
    }
    return size <= largest_loop && !loop.getHeader()->isEHPad();
}

bool has_filter(const LandingPadInst& pad) {
    return any_of(seq(pad.getNumClauses()), [&](unsigned clause) { return pad.isFilter(clause); });
}

std::optional<LongLoop> describe(const Loop& loop) {
    if (!loop.isLoopSimplifyForm())
        return std::nullopt;
    LongLoop result{.function = loop.getHeader()->getParent(),
                    .depth = loop.getLoopDepth(),
                    .preheader = loop.getLoopPreheader(),
                    .header = loop.getHeader(),
                    .latch = loop.getLoopLatch(),
                    .blocks = loop.getBlocks(),
                    .fields = LongLoop::Fields()};
    LLVMContext& context = result.function->getContext();
    SmallVector<Type*> types{ArrayType::get(Type::getInt64Ty(context), sizeof(abi::LoopControl) / 8)};
    const auto add_field = [&](Value* value) {
        const bool added = result.fields.try_emplace(value, types.size()).second;
        if (added)
            types.push_back(value->getType());
        return added;
    };
    const auto note_inputs = [&](Instruction& user) {
        const auto* phi = dyn_cast<PHINode>(&user);
        for (const Use& operand : user.operands())
            if (isa<Instruction, Argument>(operand) && loop.isLoopInvariant(operand) &&
                (!phi || phi->getIncomingBlock(operand) != result.preheader) && add_field(operand))
                result.inputs.push_back(operand);
    };

    for (PHINode& phi : result.header->phis()) {
        add_field(&phi);
        result.carried.push_back(&phi);
    }
    for (BasicBlock* block : loop.blocks())
        for_each(*block, note_inputs);
    SmallVector<BasicBlock*> exits;
    loop.getUniqueExitBlocks(exits);
    for (BasicBlock* block : exits) {
        if (block->isEHPad() && (!block->isLandingPad() || has_filter(*block->getLandingPadInst())))
            return std::nullopt;
        LongLoop::Exit& exit = result.exits.emplace_back(LongLoop::Exit{block, {}});
        for (Instruction& value : make_range(block->begin(), block->getFirstInsertionPt())) {
            note_inputs(value);
            add_field(&value);
            exit.values.push_back(&value);
        }
    }
    if (types.size() > most_live_values || !all_of(types, [](Type* type) { return type->isSized(); }))
        return std::nullopt;
    result.current_inputs.assign(result.inputs.begin(), result.inputs.end());
    result.state = StructType::get(context, types);
    return result;
}

bool may_loop_forever(const Function& function) {
    return function.doesNotReturn() || any_of(function, [](const BasicBlock& block) {
               return any_of(block, [](const Instruction& each) {
                   return each.isVolatile() || each.isAtomic() || asks_the_world(&each);
               });
           });
}

} // namespace

bool can_move(const Instruction& instruction) {
    if (isa<AllocaInst, IndirectBrInst, CallBrInst, VAArgInst>(instruction) ||
        instruction.getType()->isTokenTy())
        return false;
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    return !intrinsic || !is_contained({Intrinsic::vastart, Intrinsic::stacksave, Intrinsic::stackrestore,
                                        Intrinsic::frameaddress, Intrinsic::returnaddress},
                                       intrinsic->getIntrinsicID());
}

std::vector<LongLoop> find_long_loops(Module& module, FunctionAnalysisManager& analyses, bool before_lto) {
    const SetVector<Function*> once = entered_once(module, analyses);
    std::vector<LongLoop> found;
    for (Function& function : module) {
        if (function.isDeclarationForLinker() || !(once.contains(&function) || may_loop_forever(function)) ||
            function.callsFunctionThatReturnsTwice() || function.isPresplitCoroutine())
            continue;
        LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
        DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
        // A loop's gate enlarges the frame, so a recursion that fits its stack in the plain build might not.
        std::optional<Recursion> recursion; // takes a walk through all callees to find
        const auto may_enlarge_frame = [&](const Loop& loop) {
            if (!recursion)
                recursion = recursion_of(function, analyses.getResult<TargetLibraryAnalysis>(function));
            return recursion == Recursion::None ||
                   (recursion == Recursion::Possible && loop.getOutermostLoop()->hasNoExitBlocks());
        };
        const auto is_long = [&](const Loop* loop) {
            const bool outermost = loop->isOutermost();
            const bool endless = outermost && (loop->hasNoExitBlocks() || polls_a_flag(*loop) ||
                                               (!loop->isInnermost() && serves(*loop, dominators)));
            const bool driving = once.contains(&function) && loop->getLoopDepth() <= deepest_loop &&
                                 (outermost || !loop->isInnermost());
            return (endless || driving) && hides_a_gate(*loop) && can_move_whole(*loop) &&
                   may_enlarge_frame(*loop);
        };
        if (none_of(loops.getLoopsInPreorder(), is_long))
            continue;

        // The link must not pass the larger frame on to a caller that recurses.
        if (before_lto && !function.hasFnAttribute(Attribute::AlwaysInline))
            function.addFnAttr(Attribute::NoInline);
        for (Loop* loop : to_vector(loops))
            simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
        for (Loop* loop : loops)
            formLCSSARecursively(*loop, dominators, &loops, nullptr);
        SmallVector<const Loop*> chosen;
        for (unsigned depth = 1; depth <= deepest_loop; ++depth)
            for (const Loop* loop : loops.getLoopsInPreorder())
                if (loop->getLoopDepth() == depth && is_long(loop))
                    chosen.push_back(loop);
        chosen.truncate(std::min<size_t>(chosen.size(), most_loops_per_function));
        for (const Loop* loop : chosen)
            count_remainders(*loop);
        for (const Loop* loop : chosen)
            if (auto described = describe(*loop))
                found.push_back(std::move(*described));
    }
    return found;
}

} // namespace halo::plugin
