#pragma once

#include "worker/instrument/counts.hpp"

namespace halo::worker {

/// Two profiles of one section have the same digest if code that was compiled for either serves the other.
/// They then have the same run-time constants and the same usual targets of calls, and each block does about
/// the same share of the work.
std::string likeness(const SectionModule& section, const Counts& counts);

} // namespace halo::worker
