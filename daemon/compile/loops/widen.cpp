#include "compile/loops/lanes.hpp"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace halo::compile {
namespace {

/// `bool (char* table, long step, long last, long low, long high)`: whether none of the pointers at `table`,
/// `table + step`, ... `table + last * step` lies strictly between `low` and `high`.
Function* row_scanner(Module& module) {
    constexpr char name[] = "halo.rows_avoid";
    if (Function* existing = module.getFunction(name))
        return existing;
    IRBuilder<> builder(module.getContext());
    Type* word = builder.getInt64Ty();
    Function* function = Function::Create(FunctionType::get(builder.getInt1Ty(), {builder.getPtrTy(), word, word, word, word}, false),
                                          GlobalValue::InternalLinkage, name, module);
    function->setOnlyReadsMemory();
    function->setDoesNotThrow();
    function->setWillReturn();
    function->setUWTableKind(UWTableKind::Async);
    const auto new_block = [&] { return BasicBlock::Create(module.getContext(), "", function); };
    BasicBlock* entry = new_block();
    BasicBlock* body = new_block();
    BasicBlock* end = new_block();
    BranchInst::Create(body, entry);
    builder.SetInsertPoint(body);
    PHINode* index = builder.CreatePHI(word, 2);
    Value* row = builder.CreateLoad(word, builder.CreatePtrAdd(function->getArg(0), builder.CreateMul(index, function->getArg(1))));
    Value* clear = builder.CreateOr(builder.CreateICmpSLE(row, function->getArg(3)), builder.CreateICmpSGE(row, function->getArg(4)));
    index->addIncoming(builder.getInt64(0), entry);
    index->addIncoming(builder.CreateAdd(index, builder.getInt64(1)), body);
    builder.CreateCondBr(builder.CreateAnd(clear, builder.CreateICmpNE(index, function->getArg(2))), body, end);
    ReturnInst::Create(module.getContext(), clear, end);
    return function;
}

/// The tests that keep the lanes of a group apart. All that they need is computed in the preheader.
class Tests {
public:
    explicit Tests(Lanes& lanes) : lanes_(lanes), before_(lanes.footprints.builder) {
        Footprints& footprints = lanes.footprints;
        for (const auto& [store, other, may_coincide] : lanes.conflicts) {
            const Footprint written = lanes.accesses.lookup(store);
            const Footprint touched = lanes.accesses.lookup(other);
            if (!touched.bounded) {
                always_ = before_.CreateAnd(rows_avoid(footprints.whole(written), touched), always_);
                continue;
            }
            const Pair pair{span(written), span(touched), written.stride == touched.stride};
            // If both move in step, lanes are apart when one iteration's bytes fit between two iterations.
            Value* in_step = before_.getFalse();
            if (may_coincide) {
                ScalarEvolution& evolution = lanes.evolution;
                const SCEV* extent = evolution.getMinusSCEV(evolution.getSMaxExpr(written.high, touched.high),
                                                            evolution.getSMinExpr(written.low, touched.low));
                in_step = before_.CreateICmpSLE(footprints.expand(extent), footprints.expand(evolution.getAbsExpr(written.stride, false)));
            }
            if (store == other)
                always_ = before_.CreateAnd(in_step, always_);
            else
                pairs_.emplace_back(pair, in_step);
        }
        always_ = before_.CreateAnd(footprints.valid(), always_);
    }

    /// For the group of `width` iterations from number `first` on.
    Value* pass(IRBuilder<>& builder, Value* first, unsigned width) const {
        Value* all = always_;
        for (const auto& [pair, in_step] : pairs_) {
            // The distance of two that move in step does not change, so their test leaves the loop.
            Value* from = pair.in_step ? builder.getInt64(0) : first;
            const auto [low_a, high_a] = range(builder, pair.written, from, width);
            const auto [low_b, high_b] = range(builder, pair.touched, from, width);
            Value* apart = builder.CreateOr(builder.CreateICmpSLE(high_a, low_b), builder.CreateICmpSLE(high_b, low_a));
            all = builder.CreateAnd(builder.CreateOr(apart, in_step), all);
        }
        return all;
    }

private:
    struct Span {
        Value* low;
        Value* high;
        Value* stride;
    };

    struct Pair {
        Span written;
        Span touched;
        bool in_step;
    };

    Span span(const Footprint& footprint) {
        Footprints& footprints = lanes_.footprints;
        return {footprints.expand(footprint.low), footprints.expand(footprint.high), footprints.expand(footprint.stride)};
    }

    static std::pair<Value*, Value*> range(IRBuilder<>& builder, Span span, Value* first, unsigned width) {
        Value* start = builder.CreateMul(first, span.stride);
        Value* reach = builder.CreateMul(span.stride, builder.getInt64(width - 1));
        const auto end = [&](Value* base, Intrinsic::ID pick) {
            return builder.CreateAdd(builder.CreateAdd(base, builder.CreateBinaryIntrinsic(pick, reach, builder.getInt64(0))), start);
        };
        return {end(span.low, Intrinsic::smin), end(span.high, Intrinsic::smax)};
    }

    Value* rows_avoid(const Footprint& written, const Footprint& touched) {
        Footprints& footprints = lanes_.footprints;
        ScalarEvolution& evolution = lanes_.evolution;
        const Footprint within_row = footprints.whole(touched);
        const auto* table = cast<SCEVAddRecExpr>(evolution.getSCEV(touched.row->getPointerOperand()));
        const SCEV* last = evolution.getTruncateOrZeroExtend(evolution.getBackedgeTakenCount(table->getLoop()), before_.getInt64Ty());
        return before_.CreateCall(row_scanner(*touched.row->getModule()),
                                  {footprints.expand(table->getStart()), footprints.expand(table->getOperand(1)), footprints.expand(last),
                                   footprints.expand(evolution.getMinusSCEV(written.low, within_row.high)),
                                   footprints.expand(evolution.getMinusSCEV(written.high, within_row.low))});
    }

    Lanes& lanes_;
    IRBuilder<>& before_;
    Value* always_ = before_.getTrue();
    SmallVector<std::pair<Pair, Value*>> pairs_;
};

/// What all widths of one loop have in common.
struct Frame {
    Lanes& lanes;
    SmallVector<BasicBlock*> blocks; ///< of the body, each after those that dominate it
    DenseMap<Value*, Value*> steps;  ///< of the counters and of the addresses
};

/// One copy of the body that does `width` iterations. Each value gets a scalar for its first lane and, if it
/// varies, a vector; what is not needed is left for the optimizer to remove.
class WideBody {
public:
    WideBody(const Frame& frame, unsigned width)
        : frame_(frame), lanes_(frame.lanes), width_(width), builder_(frame.blocks.front()->getContext()) {
        for (BasicBlock* block : frame.blocks)
            blocks_[block] = BasicBlock::Create(block->getContext(), "", block->getParent());
        builder_.SetInsertPoint(entry());
        for (PHINode* counter : make_first_range(lanes_.steps)) {
            Value* step = frame.steps.at(counter);
            Value* offsets = builder_.CreateMul(builder_.CreateStepVector(vector_of(step->getType())), splat(step));
            wide_[counter] = counter->getType()->isPointerTy() ? builder_.CreatePtrAdd(counter, offsets)
                                                               : builder_.CreateAdd(splat(counter), offsets);
        }
        for (BasicBlock* block : frame.blocks) {
            builder_.SetInsertPoint(blocks_[block]);
            for (Instruction& instruction : *block)
                if (!is_annotation(instruction) && &instruction != frame.blocks.back()->getTerminator())
                    emit(instruction);
        }
        for (PHINode* phi : phis_)
            complete(*phi);
        builder_.SetInsertPoint(blocks_[frame.blocks.back()]);
    }

    [[nodiscard]] BasicBlock* entry() const { return blocks_.at(frame_.blocks.front()); }
    /// At the end of the body, which has no terminator yet.
    IRBuilder<>& builder() { return builder_; }

    Value* lane(Value* value, unsigned number) {
        return wide_.contains(value) ? builder_.CreateExtractElement(wide_[value], number) : first(value);
    }

private:
    Type* vector_of(Type* element) const { return FixedVectorType::get(element, width_); }
    Value* splat(Value* scalar) { return builder_.CreateVectorSplat(width_, scalar); }
    Value* first(Value* value) const { return first_.lookup_or(value, value); }
    Value* wide(Value* value) { return wide_.contains(value) ? wide_[value] : splat(first(value)); }

    void emit(Instruction& instruction) {
        const bool varies = lanes_.varies(&instruction);
        if (auto* phi = dyn_cast<PHINode>(&instruction)) {
            first_[phi] = builder_.CreatePHI(phi->getType(), 2);
            if (varies)
                wide_[phi] = builder_.CreatePHI(vector_of(phi->getType()), 2);
            phis_.push_back(phi);
        } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
            emit_store(*store);
        } else if (auto* load = dyn_cast<LoadInst>(&instruction); load && varies) {
            wide_[load] = emit_load(*load);
            first_[load] = lane(load, 0);
        } else {
            Instruction* scalar = instruction.clone();
            for (Use& operand : scalar->operands())
                operand = isa<BasicBlock>(operand) ? blocks_.at(cast<BasicBlock>(operand)) : first(operand);
            if (isa<LoadInst>(scalar))
                describe(*scalar, instruction);
            first_[&instruction] = builder_.Insert(scalar);
            if (varies)
                wide_[&instruction] = emit_vector(instruction);
        }
    }

    Value* emit_vector(Instruction& instruction) {
        if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
            SmallVector<Value*> arguments;
            for (const auto& [number, argument] : enumerate(call->args()))
                arguments.push_back(isVectorIntrinsicWithScalarOpAtArg(call->getIntrinsicID(), number, nullptr) ? first(argument) : wide(argument));
            return builder_.CreateIntrinsic(vector_of(call->getType()), call->getIntrinsicID(), arguments);
        }
        Instruction* vector = instruction.clone();
        vector->dropUnknownNonDebugMetadata();
        vector->mutateType(vector_of(instruction.getType()));
        // An address takes scalars beside vectors, and the number of a field must stay one.
        for (Use& operand : vector->operands())
            operand = isa<GetElementPtrInst>(vector) && !wide_.contains(operand) ? first(operand) : wide(operand);
        return builder_.Insert(vector);
    }

    Value* address(Instruction& access, unsigned number) {
        Value* pointer = getLoadStorePointerOperand(&access);
        Value* stride = frame_.steps.lookup(&access);
        return stride ? builder_.CreatePtrAdd(first(pointer), builder_.CreateMul(stride, builder_.getInt64(number))) : lane(pointer, number);
    }

    Value* emit_load(LoadInst& load) {
        const auto read = [&](Type* type, unsigned number) {
            return describe(*builder_.CreateAlignedLoad(type, address(load, number), load.getAlign()), load);
        };
        if (lanes_.is_contiguous(load))
            return read(vector_of(load.getType()), 0);
        Value* vector = PoisonValue::get(vector_of(load.getType()));
        for (const unsigned number : seq(width_))
            vector = builder_.CreateInsertElement(vector, read(load.getType(), number), number);
        return vector;
    }

    void emit_store(StoreInst& store) {
        const auto write = [&](Value* value, unsigned number) {
            describe(*builder_.CreateAlignedStore(value, address(store, number), store.getAlign()), store);
        };
        if (lanes_.is_contiguous(store))
            return write(wide(store.getValueOperand()), 0);
        for (const unsigned number : seq(width_))
            write(lane(store.getValueOperand(), number), number);
    }

    /// Passes on what the tests have shown, so that a sum in memory can stay in registers.
    Instruction* describe(Instruction& access, Instruction& original) {
        access.dropUnknownNonDebugMetadata();
        access.setMetadata(LLVMContext::MD_tbaa, original.getMetadata(LLVMContext::MD_tbaa));
        access.setMetadata(LLVMContext::MD_alias_scope, MDNode::get(access.getContext(), scope(original)));
        SmallVector<Metadata*> apart;
        for (const auto& [store, other, may_coincide] : lanes_.conflicts)
            if (store == &original && !may_coincide)
                apart.push_back(scope(*other));
        if (!apart.empty())
            access.setMetadata(LLVMContext::MD_noalias, MDNode::get(access.getContext(), apart));
        return &access;
    }

    MDNode* scope(Instruction& original) {
        MDBuilder metadata(original.getContext());
        if (!domain_)
            domain_ = metadata.createAnonymousAliasScopeDomain();
        MDNode*& found = scopes_[&original];
        if (!found) {
            found = metadata.createAnonymousAliasScope(domain_);
            // The tests hold for one group only, which the declaration at its start tells the optimizer.
            IRBuilder<>(entry(), entry()->begin()).CreateNoAliasScopeDeclaration(MDNode::get(original.getContext(), found));
        }
        return found;
    }

    void complete(PHINode& phi) {
        for (const auto& [value, from] : zip(phi.incoming_values(), phi.blocks())) {
            BasicBlock* block = blocks_.at(from);
            cast<PHINode>(first_[&phi])->addIncoming(first(value), block);
            if (auto* vector = cast_or_null<PHINode>(wide_.lookup(&phi))) {
                builder_.SetInsertPoint(block->getTerminator());
                const int seen = vector->getBasicBlockIndex(block);
                vector->addIncoming(seen < 0 ? wide(value) : vector->getIncomingValue(seen), block);
            }
        }
    }

    const Frame& frame_;
    Lanes& lanes_;
    unsigned width_;
    IRBuilder<> builder_;
    DenseMap<BasicBlock*, BasicBlock*> blocks_;
    DenseMap<Value*, Value*> first_;
    DenseMap<Value*, Value*> wide_;
    SmallVector<PHINode*> phis_;
    MDNode* domain_ = nullptr;
    DenseMap<Instruction*, MDNode*> scopes_;
};

} // namespace

void widen(Lanes& lanes, unsigned widest, unsigned narrowest) {
    Loop& loop = lanes.loop;
    BasicBlock* header = loop.getHeader();
    BasicBlock* preheader = loop.getLoopPreheader();
    BasicBlock* exit = loop.getExitBlock();
    IRBuilder<> builder(header->getContext());
    Type* word = builder.getInt64Ty();

    const Tests tests(lanes);
    Frame frame{lanes, {}, DenseMap<Value*, Value*>()};
    for (const auto& [counter, step] : lanes.steps)
        frame.steps[counter] = lanes.footprints.expand(step);
    for (const auto& [access, footprint] : lanes.accesses)
        if (footprint.regular)
            frame.steps[access] = lanes.footprints.expand(footprint.stride);
    Value* last = lanes.footprints.expand(lanes.evolution.getTruncateOrZeroExtend(lanes.last_iteration, word));

    LoopBlocksRPO order(&loop);
    order.perform(&lanes.loops);
    copy_if(order, std::back_inserter(frame.blocks), [&](BasicBlock* block) { return block != loop.getLoopLatch(); });
    frame.blocks.push_back(loop.getLoopLatch());
    BasicBlock* scalar_body = frame.blocks.front() = header->splitBasicBlock(header->getFirstNonPHIIt());
    BasicBlock* latch = frame.blocks.back();
    header->getTerminator()->eraseFromParent();

    builder.SetInsertPoint(header);
    PHINode* number = builder.CreatePHI(word, 2);
    number->addIncoming(builder.getInt64(0), preheader);
    for (unsigned width = widest; width >= narrowest; width /= 2) {
        WideBody body(frame, width);
        IRBuilder<>& end = body.builder();
        for (PHINode* counter : make_first_range(lanes.steps)) {
            Value* step = frame.steps[counter];
            Value* advance = end.CreateMul(step, ConstantInt::get(step->getType(), width, false, true));
            counter->addIncoming(counter->getType()->isPointerTy() ? end.CreatePtrAdd(counter, advance) : end.CreateAdd(counter, advance),
                                 end.GetInsertBlock());
        }
        for (PHINode& result : exit->phis())
            result.addIncoming(body.lane(result.getIncomingValueForBlock(latch), width - 1), end.GetInsertBlock());
        Value* next = end.CreateAdd(number, end.getInt64(width));
        number->addIncoming(next, end.GetInsertBlock());
        end.CreateCondBr(end.CreateICmpULE(next, last), header, exit, MDBuilder(end.getContext()).createBranchWeights(15, 1));

        Value* fits = builder.CreateICmpUGE(builder.CreateSub(last, number), builder.getInt64(width - 1));
        BasicBlock* narrower = BasicBlock::Create(builder.getContext(), "", header->getParent());
        builder.CreateCondBr(builder.CreateAnd(fits, tests.pass(builder, number, width)), body.entry(), narrower,
                             MDBuilder(builder.getContext()).createBranchWeights(width == widest ? 7 : 1, 1));
        builder.SetInsertPoint(narrower);
    }
    builder.CreateBr(scalar_body);
    builder.SetInsertPoint(latch->getTerminator());
    number->addIncoming(builder.CreateAdd(number, builder.getInt64(1)), latch);
}

} // namespace halo::compile
