#pragma once

#include "model/story.hpp"

namespace halo {

/// What the winner does and the version without the knob does not: "tiling loops with Polly".
std::string plain_words(const Effect& effect);
/// What the compiler did: "inlined parse".
std::string plain_words(const Note& note);

} // namespace halo
