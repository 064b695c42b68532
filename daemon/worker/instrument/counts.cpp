#include "worker/instrument/counts.hpp"

#include "base/error.hpp"
#include "shim/abi/arena.hpp"
#include "worker/extract/recursion.hpp"
#include "worker/instrument/timing.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/ProfileData/InstrProf.h>
#include <llvm/ProfileData/ProfileCommon.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// Keeps sums and products of counts from overflowing.
constexpr std::uint64_t largest_count = std::uint64_t{1} << 40;

/// Adds a value profile that has none of the histogram's values.
void add_profile(Histogram& seen, ArrayRef<std::uint64_t> words, unsigned ways) {
    seen.total += std::min(words[0], largest_count);
    for (unsigned way = 0; way < ways; ++way) {
        const Histogram::Bin bin{words[1 + 2 * way], std::min(words[2 + 2 * way], largest_count)};
        seen.total += bin.count;
        if (bin.count != 0)
            seen.bins.insert(find_if(seen.bins, [&](const auto& each) { return each.count < bin.count; }),
                             bin);
    }
}

void weigh_branch(BasicBlock& block, const Counts& counts) {
    Instruction* terminator = block.getTerminator();
    if (!isa<BranchInst, SwitchInst, IndirectBrInst>(terminator) || terminator->getNumSuccessors() < 2)
        return;
    DenseMap<const BasicBlock*, unsigned> cases;
    for (const BasicBlock* to : successors(&block))
        ++cases[to];
    SmallVector<std::uint64_t> taken;
    for (const BasicBlock* to : successors(&block)) {
        const auto edge = counts.edges.find({&block, to});
        taken.push_back(divideCeil(edge == counts.edges.end() ? counts.of(*to) : edge->second, cases[to]));
    }
    terminator->setMetadata(LLVMContext::MD_prof, weights(block.getContext(), taken));
}

} // namespace

MDNode* weights(LLVMContext& context, ArrayRef<std::uint64_t> counts) {
    const std::uint64_t most = *max_element(counts);
    return most == 0 ? nullptr : MDBuilder(context).createBranchWeights(downscaleWeights(counts, most));
}

Counts::Counts(const SectionModule& section, const LiveProfile& profile, Sampling sampling) {
    Probes probes = lay_out_probes(section, sampling);
    std::vector<std::uint64_t> words(probes.words);
    const std::size_t size = probes.words * sizeof(std::uint64_t);
    if (profile.counters.size() !=
        size + (section.is_shard() ? 0 : RecursionLimit::words * sizeof(std::uint64_t)))
        throw Error("the live profile does not fit the section");
    std::memcpy(words.data(), profile.counters.data(), size);
    const auto count = [&](std::size_t counter) { return std::min(words[counter], largest_count); };

    for (const auto& [block, counter] : probes.blocks) {
        blocks[block] = count(counter);
        total_work += work(*block);
    }
    needs_other_mode = words[Probes::other_mode_word] != 0 ||
                       (words[Probes::misses_word] != 0 && entries(*section.root().function) == 0);
    for (const auto& [from, to, counter] : probes.edges)
        edges[{from, to}] = count(counter);
    for (const auto& [select, counter] : probes.selects)
        selects_taken[select] = std::min(count(counter), of(*select));
    for (const auto& [call, counter, profiles] : probes.indirect_calls) {
        Histogram& seen = targets[call];
        for (const unsigned number : seq(profiles))
            add_profile(seen, ArrayRef(words).drop_front(counter + number * abi::words_of_targets),
                        abi::target_ways);
        for (Histogram::Bin& bin : seen.bins)
            bin.value -= profile.bias;
    }
    for (auto& [candidate, counter] : probes.values) {
        const BasicBlock* home = point_after(*candidate.source)->getParent();
        Histogram seen;
        add_profile(seen, ArrayRef(words).drop_front(counter), abi::value_ways);
        // A site that keeps missing stops counting, and one that is seldom reached says little of its guard.
        seen.total = std::max(seen.total, of(*home));
        values[home->getParent()].emplace_back(std::move(candidate), std::move(seen));
    }
}

double Counts::work(const BasicBlock& block) const {
    return static_cast<double>(of(block)) * static_cast<double>(block.size());
}

double Counts::work(const Function& function) const {
    double sum = 0;
    for (const BasicBlock& block : function)
        sum += work(block);
    return sum;
}

void annotate(SectionModule& section, const Counts& counts) {
    LLVMContext& context = section.module().getContext();
    InstrProfSummaryBuilder summary(ProfileSummaryBuilder::DefaultCutoffs.vec());
    for (const SectionModule::Member& member : section.members()) {
        Function& function = *member.function;
        function.setEntryCount(std::max<std::uint64_t>(counts.entries(function), 1));
        InstrProfRecord record;
        for (BasicBlock& block : function) {
            record.Counts.push_back(counts.of(block));
            weigh_branch(block, counts);
            for (Instruction& instruction : block)
                if (const auto select = counts.selects_taken.find(&instruction);
                    select != counts.selects_taken.end())
                    instruction.setMetadata(
                        LLVMContext::MD_prof,
                        weights(context, {select->second, counts.of(block) - select->second}));
        }
        summary.addRecord(record);
    }
    section.module().setProfileSummary(summary.getSummary()->getMD(context), ProfileSummary::PSK_Instr);
}

std::vector<CallBase*> promote_calls(SectionModule& section, const Counts& counts) {
    SmallVector<CallBase*> calls;
    for (const SectionModule::Member& member : section.members())
        for (Instruction& instruction : instructions(*member.function))
            if (counts.targets.contains(&instruction))
                calls.push_back(cast<CallBase>(&instruction));

    std::vector<CallBase*> promoted;
    for (CallBase* call : calls) {
        const Histogram& seen = counts.targets.at(call);
        std::uint64_t left = seen.total;
        for (const auto& [entry, count] : seen.bins) {
            const SectionModule::Member* target = section.member(entry);
            if (!target || target->function->getFunctionType() != call->getFunctionType() ||
                target->function->getCallingConv() != call->getCallingConv() ||
                !isLegalToPromote(*call, target->function))
                continue;
            left -= count;
            CallBase& direct = versionCallSite(*call, section.address_of(*target),
                                               weights(call->getContext(), {count, left}));
            promoted.push_back(&promoteCall(direct, target->function));
        }
    }
    return promoted;
}

} // namespace halo::worker
