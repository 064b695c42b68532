#pragma once

#include "worker/optimize/specialise.hpp"

#include <llvm/IR/DiagnosticInfo.h>

#include <set>

namespace halo::worker {

/// Collects what is done to the hot parts of a section. It knows code by the numbers that Lines has given to
/// blocks, which outlast inlining and copying.
class Notes {
public:
    /// The blocks must still be those that were counted.
    Notes(const SectionModule& section, const Counts& counts);

    /// Before the function is specialised.
    void assumed(const Assumption& assumption);
    /// `call` is the direct one.
    void promoted(const llvm::CallBase& call);
    /// Takes those of the inliner and of loop passes, and ignores all others.
    void remark(const llvm::DiagnosticInfoOptimizationBase& remark);
    /// Of the loop that this instruction was first in.
    void changed_loop(Note::Kind kind, const llvm::Instruction& inside,
                      std::vector<std::int64_t> values = {});

    /// Hottest first.
    [[nodiscard]] std::vector<Note> finish() const;

private:
    /// A block's number, a line, and the name of the callee's copy.
    using Call = std::tuple<unsigned, unsigned, std::string>;

    class Survey;

    void called(Note::Kind kind, const Call& call);
    [[nodiscard]] const Note* loop_of(const llvm::Instruction& instruction) const;
    void add(Note::Kind kind, const Note& site, std::vector<std::int64_t> values = {});

    // What a note at each site would say, but for its kind.
    std::map<const llvm::Function*, Note> functions_;
    std::map<Call, Note> calls_;
    std::map<const llvm::BasicBlock*, Note> loops_; ///< by their first header
    std::map<unsigned, const Note*> loop_of_block_;

    std::set<std::pair<const Note*, Note::Kind>> noted_;
    std::vector<Note> notes_;
};

} // namespace halo::worker
