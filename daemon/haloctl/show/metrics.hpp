#pragma once

#include "model/status.hpp"

namespace halo {

/// Only the hottest sections get series of their own.
inline constexpr std::size_t most_labelled_sections = 100;

/// In Prometheus's text format. Without `names`, a section is known only by its ID.
std::string metrics_text(const Status& status, bool names = true);
std::string metrics_json(const Status& status, bool names = true);

} // namespace halo
