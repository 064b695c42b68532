#include "worker/optimize/loops/body.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// Each value gets a scalar for its first lane and, if it varies, a vector. What is not needed is left for
/// the optimizer to remove.
class VectorBody final : public Body {
public:
    using Body::Body;

    Value* lane(Value* value, unsigned number) override {
        return wide_.contains(value) ? builder_.CreateExtractElement(wide_[value], number) : first(value);
    }

private:
    Type* vector_of(Type* element) const { return FixedVectorType::get(element, width_); }
    Value* splat(Value* scalar) { return builder_.CreateVectorSplat(width_, scalar); }
    Value* first(Value* value) const { return first_.lookup_or(value, value); }
    Value* wide(Value* value) { return wide_.contains(value) ? wide_[value] : splat(first(value)); }

    void start(PHINode& counter) override {
        Value* step = frame_.steps.at(&counter);
        Value* offsets =
            builder_.CreateMul(builder_.CreateStepVector(vector_of(step->getType())), splat(step));
        wide_[&counter] = counter.getType()->isPointerTy() ? builder_.CreatePtrAdd(&counter, offsets)
                                                           : builder_.CreateAdd(splat(&counter), offsets);
    }

    void open(PHINode& phi) override {
        first_[&phi] = builder_.CreatePHI(phi.getType(), 2);
        if (lanes_.varies(&phi))
            wide_[&phi] = builder_.CreatePHI(vector_of(phi.getType()), 2);
    }

    void complete(PHINode& phi, Value* value, BasicBlock* from) override {
        cast<PHINode>(first(&phi))->addIncoming(first(value), from);
        if (auto* vector = cast_or_null<PHINode>(wide_.lookup(&phi))) {
            const int seen = vector->getBasicBlockIndex(from);
            vector->addIncoming(seen < 0 ? wide(value) : vector->getIncomingValue(seen), from);
        }
    }

    void emit(ArrayRef<Instruction*> instructions) override {
        for (Instruction* instruction : instructions) {
            const bool varies = lanes_.varies(instruction);
            if (auto* store = dyn_cast<StoreInst>(instruction)) {
                emit_store(*store);
            } else if (auto* load = dyn_cast<LoadInst>(instruction); load && varies) {
                Value* vector = emit_load(*load);
                wide_[load] = vector;
                first_[load] = builder_.CreateExtractElement(vector, std::uint64_t{0});
            } else {
                Instruction* scalar = builder_.Insert(instruction->clone());
                for (Use& operand : scalar->operands())
                    operand = first(operand);
                if (load)
                    describe(*scalar, *load, 0, 1);
                first_[instruction] = scalar;
                if (Value* vector = varies ? emit_vector(*instruction) : nullptr)
                    wide_[instruction] = vector;
            }
        }
    }

    Value* emit_vector(Instruction& instruction) {
        if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
            SmallVector<Value*> arguments;
            for (const auto& [number, argument] : enumerate(call->args()))
                arguments.push_back(
                    isVectorIntrinsicWithScalarOpAtArg(call->getIntrinsicID(), number, nullptr)
                        ? first(argument)
                        : wide(argument));
            return builder_.CreateIntrinsic(vector_of(call->getType()), call->getIntrinsicID(), arguments);
        }
        Instruction* vector = instruction.clone();
        vector->dropUnknownNonDebugMetadata();
        vector->mutateType(vector_of(instruction.getType()));
        // An address takes scalars beside vectors, and the number of a field must stay one.
        for (Use& operand : vector->operands())
            operand =
                isa<GetElementPtrInst>(vector) && !wide_.contains(operand) ? first(operand) : wide(operand);
        return builder_.Insert(vector);
    }

    Value* address(Instruction& access, unsigned number) {
        Value* pointer = getLoadStorePointerOperand(&access);
        const auto stride = frame_.steps.find(&access);
        if (stride == frame_.steps.end())
            return lane(pointer, number);
        return builder_.CreatePtrAdd(first(pointer),
                                     builder_.CreateMul(stride->second, builder_.getInt64(number)));
    }

    Value* emit_load(LoadInst& load) {
        const auto read = [&](Type* type, unsigned number) {
            LoadInst* copy = builder_.CreateAlignedLoad(type, address(load, number), load.getAlign());
            describe(*copy, load, 0, 1);
            return copy;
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
            describe(*builder_.CreateAlignedStore(value, address(store, number), store.getAlign()), store, 0,
                     1);
        };
        if (lanes_.is_contiguous(store))
            return write(wide(store.getValueOperand()), 0);
        for (const unsigned number : seq(width_))
            write(lane(store.getValueOperand(), number), number);
    }

    DenseMap<Value*, Value*> first_;
    DenseMap<Value*, Value*> wide_;
};

} // namespace

std::unique_ptr<Body> make_vector_body(const Frame& frame, unsigned width) {
    return std::make_unique<VectorBody>(frame, width);
}

} // namespace halo::worker
