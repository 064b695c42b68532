#pragma once

#include "worker/optimize/loops/lanes.hpp"

#include <map>

namespace halo::worker {

/// What all the widths of one loop have in common.
struct Frame {
    Lanes& lanes;
    llvm::SmallVector<llvm::BasicBlock*> blocks; ///< of the body, each after those that dominate it
    std::map<llvm::Value*, llvm::Value*> steps;  ///< of the counters, and of the regular accesses
};

/// One copy of a loop's body that does `width` iterations.
class Body {
public:
    Body(const Frame& frame, unsigned width);
    virtual ~Body() = default;

    [[nodiscard]] llvm::BasicBlock* entry() const { return blocks_.at(frame_.blocks.front()); }
    /// Leaves the builder at the end of the body, which has no terminator yet.
    llvm::IRBuilder<>& emit();

    /// What one iteration of the group made of a value.
    virtual llvm::Value* lane(llvm::Value* value, unsigned number) = 0;
    /// The value of a counter in the iteration `number` after the group's first.
    llvm::Value* advance(llvm::PHINode& counter, unsigned number);

protected:
    virtual void start(llvm::PHINode& counter) = 0;
    /// Makes the copies of a phi, with no incoming values; complete() adds one.
    virtual void open(llvm::PHINode& phi) = 0;
    virtual void complete(llvm::PHINode& phi, llvm::Value* value, llvm::BasicBlock* from) = 0;
    /// One block's instructions, without its phis and its terminator.
    virtual void emit(llvm::ArrayRef<llvm::Instruction*> instructions) = 0;

    /// Passes on what the tests have shown of an access, so that a sum in memory can stay in registers.
    /// `number` is its lane, or 0 if it serves them all.
    void describe(llvm::Instruction& access, llvm::Instruction& original, unsigned number, unsigned of);

    const Frame& frame_;
    Lanes& lanes_;
    unsigned width_;
    llvm::IRBuilder<> builder_;

private:
    llvm::MDNode* scope(llvm::Instruction& original, unsigned number);

    std::map<llvm::BasicBlock*, llvm::BasicBlock*> blocks_;
    llvm::MDNode* domain_;
    std::map<std::pair<llvm::Instruction*, unsigned>, llvm::MDNode*> scopes_;
};

std::unique_ptr<Body> make_vector_body(const Frame& frame, unsigned width);
std::unique_ptr<Body> make_jammed_body(const Frame& frame, unsigned width);

} // namespace halo::worker
