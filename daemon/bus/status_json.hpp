#pragma once

#include "model/report.hpp"

#include <string_view>

namespace halo::bus {

/// Pure ASCII, so safe for the bus and for a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string status_to_json(const Status& status);

std::string story_to_json(const SectionStory& story);
std::string report_to_json(const Report& report);

Status status_from_json(std::string_view text);
SectionStory story_from_json(std::string_view text);
Report report_from_json(std::string_view text);

} // namespace halo::bus
