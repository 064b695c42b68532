#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace halo {

/// One thing that the compiler did to a version.
///
/// A worker writes these from what a program says of itself. decode() holds them to the limits below, but the
/// text may be any bytes. Names are demangled already, and lack their parameters.
struct Note {
    enum class Kind : std::uint8_t {
        Function,     ///< `function` was recompiled
        Constant,     ///< `subject` was taken to be one of `values`, which were sampled from the process
        Inlined,      ///< a call of `subject`
        Promoted,     ///< an indirect call became a test for `subject`, and a direct call
        Vectorised,   ///< a loop, by LLVM; `values` has the width
        Unrolled,     ///< `values` has the count, or nothing if no loop is left
        Interchanged, ///< with another loop of its nest
        Tiled,        ///< by Polly
        Rescheduled,  ///< by Polly, without tiles
        Hoisted,      ///< the loop's settings are read once, before it
        Jammed,       ///< several iterations share one pass through the inner loops; `values` has how many
        Lockstep,     ///< several iterations run in vector lanes, inner loops and all; `values` has how many
        Threaded,     ///< its iterations may be shared among threads
    };

    static constexpr std::size_t max_count = 100; ///< for one version
    static constexpr std::size_t max_text_size = 240;
    static constexpr std::size_t max_values = 4;

    Kind kind = Kind::Function;
    std::string function;   ///< in whose source this is
    std::string file;       ///< empty unless it was built with -g
    std::uint32_t line = 0; ///< 0 if it is not known
    /// For a constant, a phrase: "argument n", "argument 2", "global divisor", "field Cache.ways".
    std::string subject;
    std::vector<std::int64_t> values;
    double share = 0; ///< from 0 to 1: how much of the instructions that the section executed this concerns
};

} // namespace halo
