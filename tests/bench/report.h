#pragma once

#include "results.h"

namespace halo::bench {

/// One line for a program that has just finished, and one more for each peer that failed.
std::string progress_row(const ProgramResult& result);

std::string markdown_report(const Results& results);

} // namespace halo::bench
