#pragma once

#include "admit/quarantines.hpp"
#include "model/status.hpp"

#include <string_view>

namespace halo {

enum class Event : std::uint8_t { Swapped, Reverted, Quarantined };

/// Logs a change to the code that a section runs, with the fields that halod(8) lists. A `pid` of 0 is all
/// its processes.
void journal(Event event, const SectionStatus& section, pid_t pid, std::string_view message);
void journal(const Quarantines::Begun& begun);

} // namespace halo
