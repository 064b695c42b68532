#include "worker/image/instrumented_shard.hpp"

#include "shim/abi/arena.hpp"
#include "worker/emit/link.hpp"
#include "worker/extract/eligibility.hpp"
#include "worker/extract/float_mode.hpp"
#include "worker/extract/protections.hpp"
#include "worker/extract/restart.hpp"
#include "worker/image/shard_calls.hpp"
#include "worker/instrument/probes.hpp"
#include "worker/load/calls.hpp"
#include "worker/load/markers.hpp"
#include "worker/optimize/pipeline.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// A function has no gate only if it is smaller than this, or of an unusual kind.
constexpr unsigned largest_guessed_callee = 400;

bool may_never_return(Function& function) {
    const LoopInfo loops((DominatorTree(function)));
    return function.doesNotReturn() ||
           any_of(loops, [](const Loop* loop) { return loop->hasNoExitBlocks(); });
}

std::string why_left_out(ProgramFile& program, const FunctionRecord& record, const Job& job) {
    Function& function = program.source(record);
    if (is_allocator(function))
        return "is the allocator";
    // No shard reads all the files that call a function, so none could tell.
    if (program.file_of(record.entry).is_folded() && record.gate == 0)
        return "may stand for another function that the linker folded into it";
    if (!record.is_loop() && may_never_return(function))
        return "may never return";
    return obstacle(program, function, job);
}

/// The members that can be copied, and the small functions that those call: the ones without a gate, and a
/// library's where the call crosses into it.
std::vector<std::uint64_t> choose_members(ProgramFile& program, Job job,
                                          std::map<std::uint64_t, std::string>& declined) {
    const Shard& shard = job.plan.shards.at(0);
    std::vector<std::uint64_t> members;
    DenseSet<std::uint64_t> seen;
    const auto consider = [&](const FunctionRecord& record) {
        job.section.root = members.empty() ? record.entry : members.front();
        if (!seen.insert(record.entry).second)
            return std::string();
        std::string reason = why_left_out(program, record, job);
        if (reason.empty())
            members.push_back(record.entry);
        return reason;
    };
    for (const ShardFunction& member : shard.members)
        if (const FunctionRecord* record = program.record(member.entry))
            if (std::string reason = consider(*record); !reason.empty())
                declined[member.entry] = std::move(reason);
    for (std::size_t next = 0; next < members.size() && !shard.alone; ++next) {
        for (const CallBase* call : calls_in(program.source(*program.record(members[next])))) {
            const auto* callee = dyn_cast<GlobalValue>(call->getCalledOperand());
            const bool is_likely = callee && !call->hasFnAttr(Attribute::Cold) &&
                                   !isa<UnreachableInst>(call->getParent()->getTerminator());
            const auto target = is_likely ? program.callee_of(*callee) : std::nullopt;
            const FunctionRecord* record =
                target && target->kind == Binding::Kind::Direct ? program.record(target->address) : nullptr;
            if (record &&
                (record->gate == 0 || (library_of(members[next]) == 0 && library_of(record->entry) != 0)) &&
                !is_contained(job.apart, record->entry) &&
                program.source(*record).getInstructionCount() <= largest_guessed_callee)
                consider(*record);
        }
    }
    return members;
}

/// A door uses the registers that the usual convention leaves free.
bool can_have_door(const Function& function) {
    return is_contained({CallingConv::C, CallingConv::Fast}, function.getCallingConv()) &&
           !function.isVarArg() && !function.getAttributes().hasAttrSomewhere(Attribute::Nest);
}

std::vector<CountedFunction> describe(const SectionModule& section, const Probes& probes, FloatMode mode) {
    std::vector<CountedFunction> counted;
    DenseMap<const Function*, std::size_t> indices;
    for (const auto& [index, member] : enumerate(section.members())) {
        const Function& function = *member.function;
        indices[&function] = index;
        counted.push_back({.entry = member.record->entry,
                           .instructions = function.getInstructionCount(),
                           .first_word = static_cast<std::uint32_t>(probes.starts[index]),
                           .weights = std::string(probes.starts[index + 1] - probes.starts[index], '\0'),
                           .floats = mode == FloatMode::Relaxed ? FloatUse::None : float_use(function),
                           .can_have_door = library_of(member.record->entry) == 0 && can_have_door(function),
                           .can_be_inlined = (!function.hasFnAttribute(Attribute::NoInline) ||
                                              function.hasFnAttribute(canary_attribute)) &&
                                             !function.isVarArg()});
    }
    const Callees callees(section);
    for (const auto& [block, counter] : probes.blocks) {
        CountedFunction& function = counted[indices.at(block->getParent())];
        const std::uint32_t word = counter - function.first_word;
        function.weights[word] = static_cast<char>(std::min<std::size_t>(block->size(), 255));
        for (const Instruction& instruction : *block)
            if (const auto* call = dyn_cast<CallBase>(&instruction))
                if (const std::optional<std::uint64_t> callee = callees.of(*call))
                    function.calls.emplace_back(word, *callee);
    }
    for (const auto& [call, counter, profiles] : probes.indirect_calls) {
        CountedFunction& function = counted[indices.at(call->getFunction())];
        for (const unsigned number : seq(profiles))
            function.pointer_calls.push_back(counter + number * abi::words_of_targets - function.first_word);
    }
    for (const auto& [candidate, counter] : probes.values) {
        CountedFunction& function = counted[indices.at(candidate.sampled_before->getFunction())];
        function.values.push_back(counter - function.first_word);
    }
    return counted;
}

/// Sends to the original each call of a member that has a gate in the module, and each call that would close
/// a cycle. So a recursion goes through doors, or through original frames alone.
class OwnCalls {
public:
    explicit OwnCalls(SectionModule& section) : section_(section), callees_(section) {}

    void settle(const SectionModule::Member& member) {
        if (!visited_.insert(member.function).second)
            return;
        open_.insert(member.function);
        for (CallBase* call : calls_in(*member.function)) {
            const SectionModule::Member* callee =
                copied_callee(*call) ? section_.member(*callees_.of(*call)) : nullptr;
            if (callee && ((callee->record->gate != 0 && library_of(callee->record->entry) == 0) ||
                           open_.contains(callee->function)))
                call->setCalledOperand(section_.address_of(*callee));
            else if (callee)
                settle(*callee);
        }
        open_.erase(member.function);
    }

private:
    SectionModule& section_;
    Callees callees_;
    SmallPtrSet<const Function*, 32> visited_;
    SmallPtrSet<const Function*, 32> open_;
};

} // namespace

JobResult build_instrumented_shard(ProgramFile& program, const Job& job) {
    JobResult result{.image = Image()};
    const std::vector<std::uint64_t> members = choose_members(program, job, result.declined);
    if (members.empty())
        return result;
    SectionModule section(program, members, SectionModule::Form::Shard);
    const Probes probes = lay_out_probes(section, Sampling(job));
    std::vector<CountedFunction> counted = describe(section, probes, job.float_mode);
    OwnCalls calls(section);
    for (const SectionModule::Member& member : section.members())
        calls.settle(member);
    for (const ShardFunction& planned : job.plan.shards.at(0).members)
        if (const SectionModule::Member* member = section.member(planned.entry))
            set_chunk(*member->function, planned.chunk);

    instrument(section, probes);
    for (const Probes::PointerCall& site : probes.indirect_calls)
        call_through_directory(section, *site.call, true);
    Type* byte = Type::getInt8Ty(program.context());
    Constant* flag = ConstantExpr::getGetElementPtr(
        byte, section.region({Binding::Kind::Region, static_cast<std::uint64_t>(Fixup::Base::Pool)}),
        ConstantInt::get(byte, offsetof(abi::Pool, met_other_mode)));
    for (const auto& [member, facts] : zip(section.members(), counted)) {
        watch_mode(*member.function, facts.floats, *flag, true);
        export_member(section, member);
    }

    protect_additions(section.module(), program.source(*section.root().record));
    result.image = link(generate_code(section, job.configuration, Effort::Quick, nullptr), section, nullptr);
    result.image->counters_size = probes.words * sizeof(std::uint64_t);
    result.image->pools_counters = true;
    result.image->counted = std::move(counted);
    return result;
}

} // namespace halo::worker
