#pragma once

#include "model/report.hpp"

namespace halo {

/// One HTML page that needs no other file. Its script only zooms the flame graph.
std::string report_page(const Report& report, const std::string& host);

} // namespace halo
