#pragma once

#include "model/settings.hpp"

#include <sys/types.h>

namespace halo {

/// Places a name between 0 and 1, evenly and for good. A share takes those below it, so a larger share keeps
/// all that a smaller one took.
double lot_of(std::string_view name);

/// Why a policy's shares leave this process out; empty if they take it. Throws if it is gone.
std::string why_held_out(pid_t pid, const TuneSettings& settings);

} // namespace halo
