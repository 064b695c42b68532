#include "model/knob_table.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace halo {
namespace {

using enum Needs;

// The first value is the default. A parent stands before its children.
const KnobDefinition general[] = {
    // 1: this CPU. 2: its instructions, with generic tuning. 0: the CPU that the program was built for.
    {{"native", {1, 0, 2}}},
    {{"level", {3, 2}}},
    {{"codegen", {3, 2}}},
    {{"profile", {1, 0}}},
    // 1: divisors, sizes and flags. 2: also loop bounds and strides.
    {{"constants", {2, 0, 1}}, StableValues},

    {{"inline", {250, 50, 500, 1000, 3000}}, Calls, "-inlinedefault-threshold={0} -inline-threshold={0}"},
    {{"inline_hot", {3000, 500, 1500, 6000, 12000}}, Calls, "-hot-callsite-threshold={0}"},
    {{"partial_inline", {0, 1}}, Calls, "-enable-partial-inlining"},
    {{"jump_threading", {6, 0, 20, 60}}, Nothing, "-jump-threading-threshold={0}"},
    {{"switch_threading", {0, 1}}, Calls, "-enable-dfa-jump-thread"},
    {{"slp", {0, -20, -5, 5, 1000}}, Nothing, "-slp-threshold={0}"},
    {{"layout", {0, 1}}, Nothing, "-enable-ext-tsp-block-placement"},
    {{"split_cold", {0, 1}}, Calls},
    {{"tail_duplication", {4, 0, 8, 16}},
     Calls,
     "-tail-dup-placement-threshold={0} -tail-dup-placement-aggressive-threshold={0}"},
    {{"align_loops", {0, 5, 6}}, Nothing, "-x86-experimental-pref-innermost-loop-alignment={0}"},

    // Copies of a loop share its counts, and must not be taken for cold code and optimized for size.
    {{"hoist", {0, 1}}, Loops, "-pgso=false"},
    {{"lockstep", {0, 1, 2, 4, 8}}, Loops},
    {{"lockstep.level", {0, 1, 2, 3}, "lockstep"}, Loops},
    {{"jam", {0, 2, 4, 8}}, Nests},
    {{"jam.skip", {0, 1}, "jam"}, Nests},
    {{"vector_width", {0, 128, 256, 512}}, Loops},
    {{"wide_vectors", {0, 1}}, Loops, "-vectorizer-maximize-bandwidth"},
    {{"extra_vector_passes", {0, 1}}, Loops, "-extra-vectorizer-passes"},
    {{"ordered_reductions", {0, 1}}, FloatReduction, "-force-ordered-reductions"},
    {{"unroll_budget", {300, 50, 1000, 3000}}, Loops, "-unroll-threshold={0}"},
    {{"prefetch", {0, 64, 256, 1024}}, Loops, "-prefetch-distance={0} -cache-line-size=64"},
    {{"prefetch_writes", {0, 1}, "prefetch"}, Loops, "-loop-prefetch-writes"},
    {{"interchange", {0, 1}}, Nests},
    {{"interchange_threshold", {0, -10, 10}, "interchange"}, Nests, "-loop-interchange-threshold={0}"},
    {{"unroll_and_jam", {0, 1}}, Nests, "-enable-unroll-and-jam -allow-unroll-and-jam"},

    // -polly-invariant-load-hoisting miscompiles: Polly then takes arrays whose pointers come from one struct
    // to be apart, with no test. DeLICM does too: it stores a vector into an element as if that were aligned.
    {{"polly", {0, 1}},
     Nests,
     "-polly -polly-process-unprofitable -polly-pattern-matching-based-opts=false "
     "-polly-enable-delicm=false"},
    {{"polly.early", {0, 1}, "polly"}, Nests, "-polly-position=early"},
    {{"polly.tiling", {1, 0}, "polly"}, Nests, "-polly-tiling=false"},
    {{"polly.tile", {32, 8, 16, 64, 128, 256}, "polly"}, Nests, "-polly-default-tile-size={0}"},
    {{"polly.outer_tile", {0, 4, 8, 16, 64}, "polly"}, Nests, "-polly-tile-sizes={0}"},
    {{"polly.second_tile", {0, 4, 8, 16}, "polly"},
     Nests,
     "-polly-2nd-level-tiling -polly-2nd-level-default-tile-size={0}"},
    {{"polly.register_tile", {0, 2, 4}, "polly"},
     Nests,
     "-polly-register-tiling -polly-register-tiling-default-tile-size={0}"},
    {{"polly.stripmine", {0, 4, 8, 16, 32}, "polly"},
     Nests,
     "-polly-vectorizer=stripmine -polly-prevect-width={0}"},
    {{"polly.fuse", {0, 1}, "polly"}, Nests, "-polly-loopfusion-greedy"},
    {{"polly.distribute", {1, 0}, "polly"}, Nests, "-polly-stmt-granularity=bb"},
    // The pattern packs blocks of both matrices on the stack. These sizes keep that to 29 KiB instead of 4
    // MiB.
    {{"polly.matmul", {0, 1}, "polly"},
     Experimental,
     "-polly-pattern-matching-based-opts -polly-pattern-matching-nc-quotient=2 "
     "-polly-target-1st-cache-level-size=16384 -polly-target-2nd-cache-level-size=16384"},

    // Which loop of a nest is shared among threads: the outermost that may be parallel, none, or the second.
    {{"threads", {1, 0, 2}}, Threads},

    {{"fma", {0, 1}}, Contraction},
    {{"reassociate", {0, 1}}, Reassociation},

    // The Attributor (-attributor-enable=all) is not here: with it, zlib's inflate() never ends, and the
    // benchmark's sphereflake draws another picture.
    {{"new_gvn", {0, 1}}, Experimental, "-enable-newgvn"},
    {{"gvn_hoist", {0, 1}}, Experimental, "-enable-gvn-hoist"},
    {{"gvn_sink", {0, 1}}, Experimental, "-enable-gvn-sink"},
    {{"ipra", {0, 1}}, Experimental, "-enable-ipra"},
    {{"pbqp", {0, 1}}, Experimental, "-regalloc=pbqp"},
    {{"licm_versioning", {0, 5, 25, 50}},
     Experimental,
     "-enable-loop-versioning-licm -licm-versioning-invariant-threshold={0}"},
};

// 0 leaves the choice to LLVM, and a count of 1 turns the transformation off.
const KnobDefinition per_loop[] = {
    {{"unroll", {0, 1, 2, 4, 8, 16}}},      {{"no_runtime_unroll", {0, 1}}},
    {{"width", {0, 1, 2, 4, 8, 16, 32}}},   {{"interleave", {0, 1, 2, 4, 8}}},
    {{"distribute", {0, 1}}, Experimental},
};

} // namespace

std::span<const KnobDefinition> general_knobs() {
    return general;
}

std::span<const KnobDefinition> loop_knobs() {
    return per_loop;
}

std::string loop_knob(unsigned loop, std::string_view name) {
    return fmt::format("loop{}.{}", loop, name);
}

int knob_value(const Configuration& configuration, const std::string& name) {
    const auto* definition =
        std::ranges::find(general, name, [](const KnobDefinition& each) { return each.knob.name; });
    if (definition == std::end(general))
        throw Error("there is no knob named {}", name);
    const auto set = configuration.find(name);
    return set == configuration.end() ? definition->knob.values.front() : set->second;
}

} // namespace halo
