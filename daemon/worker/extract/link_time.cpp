#include "worker/extract/link_time.hpp"

#include "shim/abi/choices.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// The linker's optimizer inlines no more instructions through one call, since a record takes each function's
/// address.
constexpr unsigned largest_inlined = 1000;

bool is_linked_as_ir(const Function& function) {
    return function.getParent()->getModuleFlag(abi::lto_flag);
}

/// Any operand counts, because the link may also have found where a pointer to a function is called.
const Function* inlinable_source(ProgramFile& program, const Value& operand) {
    const Function* callee = program.source_of(operand);
    return callee && is_linked_as_ir(*callee) && !callee->hasFnAttribute(Attribute::NoInline) &&
                   callee->getInstructionCount() <= largest_inlined
               ? callee
               : nullptr;
}

} // namespace

std::vector<const Function*> joined_by_link(ProgramFile& program, const Function& function) {
    if (!is_linked_as_ir(function))
        return {};
    std::multimap<unsigned, const Function*> by_size{{0, &function}}; // of the callees on the way to each
    SmallPtrSet<const Function*, 32> seen{&function};
    std::vector<const Function*> all;
    for (const auto& [size, joined] : by_size) {
        all.push_back(joined);
        for (const Instruction& instruction : instructions(*joined))
            for (const Value* operand : instruction.operand_values())
                if (const Function* callee = inlinable_source(program, *operand);
                    callee && seen.insert(callee).second &&
                    size + callee->getInstructionCount() <= largest_inlined)
                    by_size.emplace(size + callee->getInstructionCount(), callee);
    }
    return all;
}

bool link_may_have_bypassed_loader(ProgramFile& program, const Function& function) {
    for (const Function* joined : joined_by_link(program, function))
        for (const Instruction& instruction : instructions(*joined))
            for (const Value* operand : instruction.operand_values())
                if (inlinable_source(program, *operand) &&
                    program.callee_of(cast<GlobalValue>(*operand))->kind == Binding::Kind::Slot)
                    return true;
    return false;
}

} // namespace halo::worker
