#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace halo::plugin {

/// Replaces `i % n`, where i counts the loop's iterations from 0, with a second counter. The code generator
/// does that for the plain build, but not once a gate lets the loop be entered at any count.
void count_remainders(const llvm::Loop& loop);

} // namespace halo::plugin
