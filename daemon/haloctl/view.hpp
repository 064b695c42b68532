#pragma once

#include "model/status.hpp"

#include <string>
#include <vector>

namespace halo {

/// The text of `haloctl status`. Whatever came from a program is made printable.
std::string status_text(const Status& status, bool colour);

/// The lines with which `haloctl run` ends.
std::vector<std::string> summary_lines(const Status& status);

} // namespace halo
