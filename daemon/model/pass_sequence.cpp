#include "model/pass_sequence.hpp"

#include <fmt/core.h>

#include <numeric>

namespace halo {
namespace {

// Each is a pass that LLVM runs in production, and so keeps a function's meaning in any order. Stored
// configurations refer to them by place: add at the end.
constexpr Pass table[] = {
    {"sroa", "sroa"},
    {"early-cse", "early-cse<memssa>"},
    {"instcombine", "instcombine<no-verify-fixpoint>"},
    {"aggressive-instcombine", "aggressive-instcombine"},
    {"instsimplify", "instsimplify"},
    {"simplifycfg", "simplifycfg"},
    {"merge-branches", "simplifycfg<hoist-common-insts;sink-common-insts>"},
    {"reassociate", "reassociate"},
    {"gvn", "gvn"},
    {"sccp", "sccp"},
    {"bdce", "bdce"},
    {"adce", "adce"},
    {"dse", "dse"},
    {"memcpyopt", "memcpyopt"},
    {"mldst-motion", "mldst-motion"},
    {"jump-threading", "jump-threading"},
    {"correlated-propagation", "correlated-propagation"},
    {"constraint-elimination", "constraint-elimination"},
    {"speculative-execution", "speculative-execution"},
    {"sink", "sink"},
    {"slsr", "slsr"},
    {"div-rem-pairs", "div-rem-pairs"},
    {"float2int", "float2int"},
    {"licm", "loop-mssa(licm)"},
    {"loop-rotate", "loop(loop-rotate)"},
    {"loop-unswitch", "loop-mssa(simple-loop-unswitch<nontrivial>)"},
    {"indvars", "loop(indvars)"},
    {"loop-idiom", "loop(loop-idiom)"},
    {"loop-deletion", "loop(loop-deletion)"},
    {"loop-unroll-full", "loop(loop-unroll-full)"},
    {"loop-unroll", "loop-unroll"},
    {"loop-vectorize", "loop-vectorize"},
    {"loop-load-elim", "loop-simplify,loop-load-elim"},
    {"loop-sink", "loop-simplify,loop-sink"},
    {"slp-vectorizer", "slp-vectorizer"},
    {"vector-combine", "vector-combine"},
};

std::string knob_at(unsigned place) {
    return fmt::format("pass.{}", place);
}

} // namespace

std::span<const Pass> passes() {
    return table;
}

KnobSpace pass_knobs() {
    // 0 ends the sequence.
    std::vector<int> values(std::size(table) + 1);
    std::iota(values.begin(), values.end(), 0);
    KnobSpace space;
    for (unsigned place = 0; place < max_passes; ++place)
        space.push_back({knob_at(place), values, place == 0 ? "" : knob_at(place - 1)});
    return space;
}

PassSequence sequence_of(const Configuration& configuration) {
    PassSequence sequence;
    for (;;) {
        const auto set = configuration.find(knob_at(sequence.size()));
        if (set == configuration.end() || set->second < 1 || set->second > std::ssize(table))
            return sequence;
        sequence.push_back(set->second - 1);
    }
}

Configuration with_sequence(Configuration configuration, const PassSequence& sequence) {
    std::erase_if(configuration, [](const auto& knob) { return knob.first.starts_with("pass."); });
    for (unsigned place = 0; place < sequence.size(); ++place)
        configuration[knob_at(place)] = static_cast<int>(sequence[place]) + 1;
    return configuration;
}

} // namespace halo
