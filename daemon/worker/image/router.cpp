#include "worker/image/router.hpp"

#include "worker/load/calls.hpp"

#include <llvm/Transforms/Utils/CallPromotionUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// A table is quicker than more comparisons than these.
constexpr std::size_t most_in_turn = 4;
/// A target with this share of the calls that are left is tested for before the table.
constexpr double dominant_share = 0.5;

std::uint64_t calls_of(ArrayRef<Histogram::Bin> targets) {
    std::uint64_t sum = 0;
    for (const Histogram::Bin& target : targets)
        sum += target.count;
    return sum;
}

Binding::Kind way_to(std::uint64_t callee, const ShardFunction& planned) {
    return is_contained(planned.direct, callee)  ? Binding::Kind::Copy
           : is_contained(planned.inner, callee) ? Binding::Kind::InnerDoor
                                                 : Binding::Kind::Door;
}

} // namespace

void Router::route(const ShardFunction& planned) {
    // Promotion splits blocks, and the counts are of the old ones.
    SmallVector<std::pair<CallBase*, bool>> calls;
    for (CallBase* call : calls_in(*section_.member(planned.entry)->function))
        calls.emplace_back(call, counts_.of(*call) != 0);
    for (const auto& [call, has_run] : calls) {
        if (const auto seen = counts_.targets.find(call); seen != counts_.targets.end())
            promote(*call, seen->second, planned);
        else if (const std::optional<std::uint64_t> callee = callees_.of(*call))
            lead(*call, *callee, has_run ? way_to(*callee, planned) : Binding::Kind::Door);
    }
}

void Router::lead(CallBase& call, std::uint64_t callee, Binding::Kind way) {
    const SectionModule::Member* member = way == Binding::Kind::Copy ? section_.member(callee) : nullptr;
    if (member && member->function->getFunctionType() == call.getFunctionType() &&
        member->function->getCallingConv() == call.getCallingConv()) {
        if (call.isIndirectCall() && isLegalToPromote(call, member->function))
            return static_cast<void>(promoteCall(call, member->function));
        if (call.getCalledOperand() == member->function)
            return;
    }
    // No other part of the image may stand in for a library's function, whose original is out of reach.
    if (library_of(callee) == 0)
        call.setCalledOperand(section_.declare_callee({way, callee}, call));
    else if (const SectionModule::Member* copied = section_.member(callee))
        call.setCalledOperand(section_.address_of(*copied));
}

void Router::promote(CallBase& call, const Histogram& seen, const ShardFunction& planned) {
    SmallVector<Histogram::Bin> chosen;
    std::uint64_t foreign = 0;
    for (const Histogram::Bin& target : seen.bins) {
        if (!section_.program().record(target.value))
            foreign += target.count;
        else if (static_cast<double>(target.count) >= promoted_share * static_cast<double>(seen.total))
            chosen.push_back(target);
    }
    const std::uint64_t others = seen.total - calls_of(chosen);
    Targets rest = chosen;
    while (!rest.empty() &&
           (rest.size() <= most_in_turn ||
            static_cast<double>(rest.front().count) >= dominant_share * static_cast<double>(calls_of(rest))))
        rest = rest.drop_front();
    test_in_turn(call, Targets(chosen).drop_back(rest.size()), calls_of(rest) + others, planned);
    if (!rest.empty())
        look_up(call, rest, others, planned);
    if (others > 2 * foreign)
        call_through_directory(section_, call, false);
}

/// Leaves the call where all the tests have failed, as happened `others` times.
void Router::test_in_turn(CallBase& call, Targets targets, std::uint64_t others,
                          const ShardFunction& planned) {
    for (; !targets.empty(); targets = targets.drop_front()) {
        const auto [target, count] = targets.front();
        Value* original = section_.declare_callee({Binding::Kind::Direct, target}, call);
        MDNode* odds = weights(call.getContext(), {count, calls_of(targets.drop_front()) + others});
        lead(versionCallSite(call, original, odds), target, way_to(target, planned));
    }
}

/// Makes one row of tests, in which the targets of a bucket stand together, and jumps into that row.
void Router::look_up(CallBase& call, Targets targets, std::uint64_t others, const ShardFunction& planned) {
    const unsigned size = std::min<std::size_t>(bit_ceil(4 * targets.size()), most_buckets);
    std::map<std::uint64_t, SmallVector<Histogram::Bin>> buckets;
    for (const Histogram::Bin& target : targets)
        buckets[bucket_of(target.value, size)].push_back(target);

    IRBuilder<> builder(&call);
    Value* bucket = bucket_of(builder, *call.getCalledOperand(), size);
    BasicBlock* start = call.getParent();
    start->splitBasicBlock(&call);
    SmallVector<BasicBlock*> firsts;
    SmallVector<BasicBlock*> misses;
    SmallVector<std::uint64_t> counts{others};
    for (const auto& [number, alike] : buckets) {
        firsts.push_back(call.getParent());
        test_in_turn(call, alike, others / size, planned);
        misses.push_back(call.getParent());
        call.getParent()->splitBasicBlock(&call);
        counts.push_back(calls_of(alike));
    }
    for (BasicBlock* miss : misses)
        miss->getTerminator()->setSuccessor(0, call.getParent());
    start->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(start);
    SwitchInst* table = builder.CreateSwitch(bucket, call.getParent());
    for (const auto& [number, first] : zip(make_first_range(buckets), firsts))
        table->addCase(builder.getInt64(number), first);
    table->setMetadata(LLVMContext::MD_prof, weights(call.getContext(), counts));
}

} // namespace halo::worker
