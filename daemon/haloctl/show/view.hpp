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

/// What became of each section, and why other programs were left alone.
std::vector<std::string> outcome_lines(const Status& status);
/// The same and the ledger, with which `haloctl run` ends.
std::vector<std::string> summary_lines(const Status& status);

} // namespace halo
