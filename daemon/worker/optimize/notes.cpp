#include "worker/optimize/notes.hpp"

#include "worker/extract/lines.hpp"
#include "worker/load/names.hpp"
#include "worker/optimize/loops/passes.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace halo::worker {
namespace {

using Kind = Note::Kind;

constexpr double least_share = 0.005;
constexpr std::size_t most_of_a_kind = 24;
constexpr double cost_of_a_call = 5; // in instructions

struct LoopRemark {
    StringRef pass;
    StringRef name;
    Kind kind;
    StringRef number; ///< the argument that becomes the note's value
};

constexpr LoopRemark loop_remarks[] = {
    {"loop-vectorize", "Vectorized", Kind::Vectorised, "VectorizationFactor"},
    {"loop-unroll", "PartialUnrolled", Kind::Unrolled, "UnrollCount"},
    {"loop-unroll", "FullyUnrolled", Kind::Unrolled},
    {"loop-unroll-and-jam", "PartialUnrolled", Kind::Jammed, "UnrollCount"},
    {"loop-unroll-and-jam", "FullyUnrolled", Kind::Jammed, "UnrollCount"},
    {"loop-interchange", "Interchanged", Kind::Interchanged},
    {remarking_pass, "Hoisted", Kind::Hoisted},
    {remarking_pass, "Jammed", Kind::Jammed, "Lanes"},
    {remarking_pass, "Lockstep", Kind::Lockstep, "Lanes"},
    {remarking_pass, "Threaded", Kind::Threaded},
};

StringRef argument_of(const DiagnosticInfoOptimizationBase& remark, StringRef key) {
    const auto arguments = remark.getArgs();
    const auto* found = find_if(arguments, [&](const auto& each) { return each.Key == key; });
    return found == arguments.end() ? StringRef() : found->Val;
}

Note note_at(const DILocalScope& scope, unsigned line, double share) {
    SmallString<128> file;
    if (scope.getSubprogram()->getLine() != 0) {
        file = scope.getFilename();
        if (sys::path::is_relative(file))
            sys::path::append(file = scope.getDirectory(), scope.getFilename());
        sys::path::remove_dots(file);
    }
    return {.function = source_name(symbol_of(*scope.getSubprogram())),
            .file = file.str().take_back(Note::max_text_size).str(),
            .line = line,
            .share = std::min(share, 1.0)};
}

Note note_at(const Instruction& instruction, double share) {
    const DILocation& location = *instruction.getDebugLoc();
    return note_at(*location.getScope(), location.getLine(), share);
}

/// IR has no signs. A number that would be just below 2^32 is far more likely to be negative.
std::int64_t as_written(std::uint64_t value, unsigned bits) {
    const std::int64_t with_sign = SignExtend64(value, bits);
    return bits >= 32 && with_sign >= INT16_MIN ? with_sign : static_cast<std::int64_t>(value);
}

} // namespace

/// Finds how much of the section's work each function, call and loop holds, callees included.
class Notes::Survey {
public:
    Survey(Notes& notes, const SectionModule& section, const Counts& counts)
        : notes_(notes), section_(section), counts_(counts) {}

    /// Returns the work of one call. A recursive one counts as nothing.
    double visit(Function& function) {
        if (const auto [known, added] = per_call_.try_emplace(&function, 0); !added)
            return known->second;
        DenseMap<const BasicBlock*, double> work;
        double sum = 0;
        for (const BasicBlock& block : function)
            sum += work[&block] = counts_.work(block) + visit_calls(block);
        const DISubprogram& own = *function.getSubprogram();
        notes_.functions_[&function] = note_at(own, own.getLine(), share(sum));

        const LoopInfo loops((DominatorTree(function)));
        for (const Loop* loop : loops.getLoopsInPreorder()) {
            double inside = 0;
            for (const BasicBlock* block : loop->blocks()) {
                inside += work[block];
                notes_.loop_of_block_[block->getTerminator()->getDebugLoc().getCol()] =
                    &notes_.loops_[loop->getHeader()];
            }
            const BasicBlock* end = loop->getLoopLatch() ? loop->getLoopLatch() : loop->getHeader();
            notes_.loops_[loop->getHeader()] = note_at(*end->getTerminator(), share(inside));
        }
        return per_call_[&function] = sum / std::max<double>(counts_.entries(function), 1);
    }

    [[nodiscard]] double share(double work) const { return work / std::max(counts_.total_work, 1.0); }

private:
    double visit_calls(const BasicBlock& block) {
        double work = 0;
        for (const Instruction& instruction : block) {
            const auto* call = dyn_cast<CallBase>(&instruction);
            if (Function* callee = call ? call->getCalledFunction() : nullptr;
                callee && !callee->isDeclaration())
                work += visit_call(*call, *callee, counts_.of(block));
            if (const auto seen = counts_.targets.find(&instruction); seen != counts_.targets.end())
                for (const auto& [entry, count] : seen->second.bins)
                    if (const SectionModule::Member* target = section_.member(entry))
                        work += visit_call(instruction, *target->function, count);
        }
        return work;
    }

    double visit_call(const Instruction& call, Function& callee, std::uint64_t count) {
        const auto calls = static_cast<double>(count);
        const double work = calls * visit(callee);
        if (const double part = share(work + calls * cost_of_a_call); part >= least_share) {
            Note note = note_at(call, part);
            note.subject = source_name(symbol_of(*callee.getSubprogram()));
            notes_.calls_[{call.getDebugLoc().getCol(), note.line, callee.getName().str()}] = note;
        }
        return work;
    }

    Notes& notes_;
    const SectionModule& section_;
    const Counts& counts_;
    std::map<const Function*, double> per_call_;
};

Notes::Notes(const SectionModule& section, const Counts& counts) {
    Survey survey(*this, section, counts);
    for (const SectionModule::Member& member : section.members()) {
        survey.visit(*member.function);
        Note note = functions_.at(member.function);
        note.share = survey.share(counts.work(*member.function));
        if (note.share >= least_share || &member == &section.root())
            notes_.push_back(std::move(note));
    }
    loop_of_block_.erase(0);
}

void Notes::add(Kind kind, const Note& site, std::vector<std::int64_t> values) {
    if (site.share < least_share || !noted_.emplace(&site, kind).second)
        return;
    Note& note = notes_.emplace_back(site);
    note.kind = kind;
    note.values = std::move(values);
}

void Notes::assumed(const Assumption& assumption) {
    const auto* read = dyn_cast<Instruction>(assumption.source);
    Note note = functions_.at(read ? read->getFunction() : cast<Argument>(assumption.source)->getParent());
    if (read)
        note = note_at(*read, note.share);
    note.kind = Kind::Constant;
    note.subject = describe_value(*assumption.source);
    for (const std::uint64_t value : assumption.values)
        note.values.push_back(as_written(value, assumption.source->getType()->getIntegerBitWidth()));
    // A setting may be read in many places.
    if (none_of(notes_, [&](const Note& each) {
            return each.function == note.function && each.subject == note.subject &&
                   each.values == note.values;
        }))
        notes_.push_back(std::move(note));
}

void Notes::called(Kind kind, const Call& call) {
    if (const auto site = calls_.find(call); site != calls_.end())
        add(kind, site->second);
}

void Notes::promoted(const CallBase& call) {
    called(Kind::Promoted, {call.getDebugLoc().getCol(), call.getDebugLoc().getLine(),
                            call.getCalledOperand()->getName().str()});
}

const Note* Notes::loop_of(const Instruction& instruction) const {
    const Note* innermost = nullptr;
    for (const DILocation* at = instruction.getDebugLoc(); at; at = at->getInlinedAt()) {
        if (at->getColumn() == Lines::fallback)
            return nullptr;
        if (const auto loop = loop_of_block_.find(at->getColumn());
            !innermost && loop != loop_of_block_.end())
            innermost = loop->second;
    }
    return innermost;
}

void Notes::changed_loop(Kind kind, const Instruction& inside, std::vector<std::int64_t> values) {
    const Note* loop = loop_of(inside);
    // What is unrolled after that may be only the iterations that the vectors leave over.
    const bool in_vectors =
        noted_.contains({loop, Kind::Vectorised}) || noted_.contains({loop, Kind::Lockstep});
    if (loop && (kind != Kind::Unrolled || !in_vectors))
        add(kind, *loop, std::move(values));
}

void Notes::remark(const DiagnosticInfoOptimizationBase& remark) {
    const auto* done = dyn_cast<OptimizationRemark>(&remark);
    if (!done)
        return;
    if (done->getPassName() == "inline")
        return called(Kind::Inlined, {done->getLocation().getColumn(), done->getLocation().getLine(),
                                      argument_of(remark, "Callee").str()});
    const auto* known = find_if(loop_remarks, [&](const LoopRemark& each) {
        return each.pass == done->getPassName() && each.name == done->getRemarkName();
    });
    if (known == std::end(loop_remarks) || !done->getCodeRegion())
        return;
    // The region is the loop's header. Its other instructions may have come from an inner loop or a callee.
    const BasicBlock& header = *done->getCodeRegion();
    const auto own = find_if(header, [&](const Instruction& each) { return loop_of(each); });
    std::int64_t number = 0;
    const bool has_number = !argument_of(remark, known->number).getAsInteger(10, number);
    if (own != header.end())
        changed_loop(known->kind, *own, has_number ? std::vector{number} : std::vector<std::int64_t>());
}

std::vector<Note> Notes::finish() const {
    std::multimap<double, const Note*, std::greater<>> by_share;
    for (const Note& note : notes_)
        by_share.emplace(note.share, &note);
    std::map<Kind, std::size_t> taken;
    std::vector<Note> notes;
    for (const auto& [share, note] : by_share)
        if (notes.size() < Note::max_count && taken[note->kind]++ < most_of_a_kind)
            notes.push_back(*note);
    return notes;
}

} // namespace halo::worker
