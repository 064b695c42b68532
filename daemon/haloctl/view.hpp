#pragma once

#include "model/status.hpp"

#include <ctime>
#include <string>
#include <vector>

namespace halo {

/// The text of `haloctl status`. Whatever came from a program is made printable.
std::string status_text(const Status& status, std::time_t now, bool colour);

/// What happened, and the command that lifts the quarantine.
std::string quarantine_cause(const Quarantine& quarantine);
std::string quarantine_remedy(const Quarantine& quarantine);

/// The lines with which `haloctl run` ends.
std::vector<std::string> summary_lines(const Status& status);

} // namespace halo
