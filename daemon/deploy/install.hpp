#pragma once

#include "attach/instance.hpp"

namespace halo {

/// Sends an attached instance's calls of a root to a version, or to the original code.
///
/// Debuggers learn of new code when a call passes through the harness, so the way leads through that at
/// first. The result is then false, and another call is due soon. `harness` has no image if there is none
/// yet. Throws if the process is out of reach.
bool install(Instance& instance, SectionRoot section, const Version& version, const Version& harness);

} // namespace halo
