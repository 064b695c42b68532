#pragma once

#include "model/status.hpp"

namespace halo {

/// Only the hottest sections get series of their own.
inline constexpr std::size_t most_labelled_sections = 100;

/// In Prometheus's text format.
std::string metrics_text(const Status& status);
std::string metrics_json(const Status& status);

} // namespace halo
