#pragma once

#include "results.h"

namespace halo::bench {

/// Speed against time as SVG, with one small panel for each program that Halo ran.
std::string svg_plot(const Results& results);

} // namespace halo::bench
