#include "worker/instrument/members.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "worker/extract/eligibility.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace halo::worker {
namespace {

// In instructions.
constexpr unsigned largest_section = 100'000;
constexpr unsigned small_function = 80;
constexpr unsigned guessing_budget = 6000; // for callees that nothing has shown to run
// A library has new code of its own, so only what gains from inlining is taken from it.
constexpr unsigned largest_borrowed = 300;
constexpr unsigned most_borrowed = 3000;
constexpr double work_of_a_call = 30;

// In shares of the section's work.
constexpr double worth_another_round = 0.01;
constexpr double kept_work = 0.997;

class Selection {
public:
    Selection(ProgramFile& program, const Job& job) : program_(program), job_(job) {}

    bool add(std::uint64_t entry) {
        const FunctionRecord* record = program_.record(entry);
        if (!record || !seen_.insert(entry).second)
            return false;
        const Function& function = program_.source(*record);
        const bool is_root = entry == job_.section.root;
        if (!is_root && (record->is_loop() || is_contained(job_.apart, entry) || is_allocator(function) ||
                         !obstacle(program_, function, job_).empty() ||
                         size_ + function.getInstructionCount() > largest_section))
            return false;
        if (library_of(entry) != 0) {
            if (function.getInstructionCount() > largest_borrowed || borrowed_ > most_borrowed)
                return false;
            borrowed_ += function.getInstructionCount();
        }
        size_ += function.getInstructionCount();
        entries_.push_back(entry);
        return true;
    }

    /// Adds the direct callees of the members from `first` on, and theirs: all in a small section, else the
    /// small ones.
    void add_likely_callees(size_t first) {
        const unsigned limit = size_ + guessing_budget;
        for (size_t i = first; i < entries_.size() && size_ < limit; ++i) {
            for (const Instruction& instruction :
                 instructions(program_.source(*program_.record(entries_[i])))) {
                const auto* call = dyn_cast<CallBase>(&instruction);
                const auto* callee = call ? dyn_cast<GlobalValue>(call->getCalledOperand()) : nullptr;
                const auto target =
                    callee && !call->doesNotReturn() ? program_.callee_of(*callee) : std::nullopt;
                const FunctionRecord* record = target && target->kind == Binding::Kind::Direct
                                                   ? program_.record(target->address)
                                                   : nullptr;
                if (record && size_ < limit &&
                    (size_ < guessing_budget ||
                     program_.source(*record).getInstructionCount() <= small_function))
                    add(record->entry);
            }
        }
    }

    [[nodiscard]] size_t count() const { return entries_.size(); }

    /// Only now have all the files that call a member been read.
    std::vector<std::uint64_t> finish() {
        llvm::erase_if(entries_, [&](std::uint64_t entry) {
            return entry != job_.section.root && program_.may_stand_for_another(*program_.record(entry));
        });
        return std::move(entries_);
    }

private:
    ProgramFile& program_;
    const Job& job_;
    std::vector<std::uint64_t> entries_;
    DenseSet<std::uint64_t> seen_;
    unsigned size_ = 0;
    unsigned borrowed_ = 0;
};

/// Calls `visit` with each function that a member was seen to call, and how often.
void for_each_callee(const SectionModule& section, const SectionModule::Member& caller, const Counts& counts,
                     const DenseMap<const Value*, std::uint64_t>& entries,
                     function_ref<void(std::uint64_t entry, std::uint64_t count)> visit) {
    for (const Instruction& instruction : instructions(*caller.function)) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        if (!call || counts.of(*call) == 0)
            continue;
        if (const auto seen = counts.targets.find(call); seen != counts.targets.end())
            for (const auto& [target, count] : seen->second.bins)
                visit(target, count);
        else if (const auto inside = entries.find(call->getCalledOperand()); inside != entries.end())
            visit(inside->second, counts.of(*call));
        else if (const auto outside = section.callee_outside(*call))
            visit(*outside, counts.of(*call));
    }
}

/// How often each member called each function, by their entries.
using CallGraph = std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t>;

CallGraph call_graph(const SectionModule& section, const Counts& counts) {
    DenseMap<const Value*, std::uint64_t> entries;
    for (const SectionModule::Member& member : section.members())
        entries[member.function] = member.record->entry;
    CallGraph graph;
    for (const SectionModule::Member& member : section.members())
        for_each_callee(section, member, counts, entries, [&](std::uint64_t callee, std::uint64_t count) {
            graph[{member.record->entry, callee}] += count;
        });
    return graph;
}

} // namespace

std::vector<std::uint64_t> first_members(ProgramFile& program, const Job& job) {
    Selection selection(program, job);
    if (!selection.add(job.section.root))
        throw Error("the root has no IR");
    const Function& root = program.source(*program.record(job.section.root));
    if (const std::string reason = obstacle(program, root, job); !reason.empty())
        throw Error("{} {}", short_name(root.getName().split('.').first.str()), reason);
    for (const std::uint64_t entry : job.section.sampled)
        selection.add(entry);
    selection.add_likely_callees(0);
    return selection.finish();
}

std::vector<std::uint64_t> grown_members(const SectionModule& section, const Counts& counts, const Job& job) {
    Selection selection(section.program(), job);
    selection.add(job.section.root);
    for (const SectionModule::Member& member : section.members())
        if (counts.entries(*member.function) != 0)
            selection.add(member.record->entry);
    const size_t old_members = selection.count();

    std::map<std::uint64_t, std::uint64_t> calls;
    for (const auto& [pair, count] : call_graph(section, counts))
        if (!section.member(pair.second))
            calls[pair.second] += count;
    std::multimap<std::uint64_t, std::uint64_t, std::greater<>> by_count;
    for (const auto& [entry, count] : calls)
        by_count.emplace(count, entry);

    double gained = 0;
    for (const auto& [count, entry] : by_count) {
        const auto sampled = find(job.section.sampled, entry);
        if (selection.add(entry))
            gained +=
                static_cast<double>(count) * work_of_a_call +
                (sampled != job.section.sampled.end() ? worth_another_round * counts.total_work / 2 : 0);
    }
    if (gained <= worth_another_round * counts.total_work)
        return {};
    selection.add_likely_callees(old_members);
    return selection.finish();
}

void drop_cold_members(SectionModule& section, const Counts& counts) {
    std::multimap<double, std::uint64_t, std::greater<>> by_density;
    for (const auto& [record, function] : section.members())
        by_density.emplace(counts.work(*function) / function->getInstructionCount(), record->entry);
    DenseSet<std::uint64_t> kept;
    double work = 0;
    for (auto each = by_density.begin(); each != by_density.end() && work < kept_work * counts.total_work;
         ++each) {
        kept.insert(each->second);
        work += counts.work(*section.member(each->second)->function);
    }

    // Original code calls original code, so the way to a kept member must be kept too.
    const CallGraph graph = call_graph(section, counts);
    for (bool grew = true; grew;) {
        grew = false;
        for (const auto& [pair, count] : graph)
            if (section.member(pair.second) && kept.contains(pair.second) &&
                count * 50 >= counts.entries(*section.member(pair.second)->function))
                grew |= kept.insert(pair.first).second;
    }
    section.drop([&](const SectionModule::Member& member) { return !kept.contains(member.record->entry); });
}

} // namespace halo::worker
