#pragma once

#include "worker/extract/section_module.hpp"

namespace halo::worker {

/// Inlining, vectors and counters make frames larger, and a recursion repeats them. So only the first few
/// pages of a recursion run new code, and the rest runs the original with its own frames. That bounds the
/// extra stack whatever the frames' sizes, and whichever code the cycle leads through.
class RecursionLimit {
public:
    /// Of the image's counters, which the checks use.
    static constexpr std::size_t words = 512;

    /// Whether indirect calls lead to the members' copies.
    enum class Pointers : bool { ToOriginals, ToCopies };

    /// Finds members that every cycle of calls must pass.
    RecursionLimit(SectionModule& section, Pointers pointers);

    /// Adds the checks, with their counters from `first_word` on. Returns whether any are needed. The root's
    /// code may move to another function, so this comes last.
    bool impose(std::size_t first_word);

private:
    SectionModule& section_;
    std::vector<const SectionModule::Member*> checked_;
};

} // namespace halo::worker
