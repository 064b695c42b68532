#pragma once

#include <sys/types.h>

#include <optional>

namespace halo {

/// Whether a process descends from a haloctl that has a daemon of its own, with no `own_ancestor` in between.
/// Such a haloctl adopts orphans, so they count too. Throws if the process is gone.
bool belongs_to_another_run(pid_t pid, std::optional<pid_t> own_ancestor);

} // namespace halo
