#include "worker/optimize/loops/body.hpp"

using namespace llvm;

namespace halo::worker {
namespace {

/// Each block holds its instructions for one iteration, then for the next. What they all share is there once.
class JammedBody final : public Body {
public:
    using Body::Body;

    Value* lane(Value* value, unsigned number) override {
        return copies_.lookup_or(key(value, number), value);
    }

private:
    [[nodiscard]] std::pair<Value*, unsigned> key(Value* value, unsigned number) const {
        return {value, lanes_.varies(value) ? number : 0};
    }

    [[nodiscard]] unsigned copies_of(const Value& value) const { return lanes_.varies(&value) ? width_ : 1; }

    void start(PHINode& counter) override {
        for (const unsigned number : seq(width_))
            copies_[key(&counter, number)] = advance(counter, number);
    }

    void open(PHINode& phi) override {
        for (const unsigned number : seq(copies_of(phi)))
            copies_[key(&phi, number)] = builder_.CreatePHI(phi.getType(), 2);
    }

    void complete(PHINode& phi, Value* value, BasicBlock* from) override {
        for (const unsigned number : seq(copies_of(phi)))
            cast<PHINode>(lane(&phi, number))->addIncoming(lane(value, number), from);
    }

    void emit(ArrayRef<Instruction*> instructions) override {
        for (const unsigned number : seq(width_)) {
            for (Instruction* instruction : instructions) {
                if (number >= copies_of(*instruction))
                    continue;
                Instruction* copy = builder_.Insert(instruction->clone());
                for (Use& operand : copy->operands())
                    operand = lane(operand, number);
                if (isa<LoadInst, StoreInst>(copy))
                    describe(*copy, *instruction, number, width_);
                copies_[key(instruction, number)] = copy;
            }
        }
    }

    DenseMap<std::pair<Value*, unsigned>, Value*> copies_;
};

} // namespace

std::unique_ptr<Body> make_jammed_body(const Frame& frame, unsigned width) {
    return std::make_unique<JammedBody>(frame, width);
}

} // namespace halo::worker
