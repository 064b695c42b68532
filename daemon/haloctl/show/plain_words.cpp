#include "haloctl/show/plain_words.hpp"

#include <fmt/format.h>

#include <map>

namespace halo {
namespace {

/// For a lever that is turned off, by its name.
const std::map<std::string_view, const char*> lever_words{
    {"constants", "compiling for the values that stay constant"},
    {"profile", "knowing which branches and calls this workload takes"},
    {"native", "using this CPU's own instructions"}};

/// For a knob that is put back to its default. {} is the winner's value.
const std::map<std::string_view, const char*> knob_words{
    {"constants", "assuming fewer constants than by default"},
    {"profile", "ignoring the profile"},
    {"native", "not tuning for this CPU"},
    {"level", "optimizing as -O2 does"},
    {"codegen", "generating code as -O2 does"},
    {"inline", "another size limit for inlining"},
    {"inline_hot", "another size limit for inlining hot calls"},
    {"partial_inline", "inlining the quick paths of functions"},
    {"switch_threading", "jumping straight from one case of a switch to the next"},
    {"layout", "laying out code so that hot paths run straight on"},
    {"split_cold", "moving cold code out of the way"},
    {"hoist", "reading a loop's settings once, before it"},
    {"threads", "sharing a loop among threads"},
    {"lockstep", "running several iterations of a loop in vector lanes"},
    {"jam", "doing {} iterations of an outer loop in one pass"},
    {"vector_width", "vectors of {} bits"},
    {"wide_vectors", "the widest vectors that a loop's types allow"},
    {"ordered_reductions", "vectorising sums without reordering them"},
    {"unroll_budget", "another size limit for unrolling"},
    {"prefetch", "prefetching memory"},
    {"interchange", "interchanging nested loops"},
    {"unroll_and_jam", "unrolling an outer loop into its inner one"},
    {"polly", "rescheduling and tiling loop nests with Polly"},
    {"polly.tile", "tiles of {} iterations"},
    {"polly.stripmine", "cutting loops into strips of {} for the vectoriser"},
    {"polly.fuse", "fusing adjacent loops"},
    {"polly.matmul", "Polly's pattern for matrix products"},
    {"fma", "fusing multiplications and additions"},
    {"reassociate", "reordering floating-point sums"},
    // These follow "loopN".
    {".unroll", "an unroll count of {} for a hot loop"},
    {".width", "a vector width of {} for a hot loop"},
    {".interleave", "an interleave count of {} for a hot loop"}};

} // namespace

std::string plain_words(const Effect& effect) {
    const std::string_view knob = effect.knob;
    if (effect.instead == 0 && lever_words.contains(knob))
        return lever_words.at(knob);
    const auto words =
        knob_words.find(knob.starts_with("loop") ? knob.substr(std::min(knob.find('.'), knob.size())) : knob);
    if (words != knob_words.end())
        return fmt::format(fmt::runtime(words->second), effect.value);
    return knob.starts_with("pass") ? "its own sequence of passes" : "a compiler setting; see halo-tuning(7)";
}

std::string plain_words(const Note& note) {
    const std::string values = fmt::format("{}", fmt::join(note.values, " or "));
    const std::string count = values.empty() ? "several" : values;
    switch (note.kind) {
    case Note::Kind::Function:
        return "recompiled it";
    case Note::Kind::Constant:
        return fmt::format("took {} to be {}", note.subject, values.empty() ? "constant" : values);
    case Note::Kind::Inlined:
        return "inlined " + note.subject;
    case Note::Kind::Promoted:
        return "made an indirect call a direct one of " + note.subject;
    case Note::Kind::Vectorised:
        return fmt::format("vectorised a loop, {} iterations at a time", count);
    case Note::Kind::Unrolled:
        return values.empty() ? "unrolled a loop completely"
                              : fmt::format("unrolled a loop {} times", values);
    case Note::Kind::Interchanged:
        return "interchanged nested loops";
    case Note::Kind::Tiled:
        return "tiled a loop nest";
    case Note::Kind::Rescheduled:
        return "rescheduled a loop nest";
    case Note::Kind::Hoisted:
        return "read a loop's settings once, before it";
    case Note::Kind::Jammed:
        return fmt::format("did {} iterations of an outer loop in one pass", count);
    case Note::Kind::Lockstep:
        return fmt::format("ran {} iterations of a loop in vector lanes", count);
    case Note::Kind::Threaded:
        return "shared the iterations of a loop among threads";
    }
    return "";
}

} // namespace halo
