// Under -flto the link inlines across files after the IR was embedded, so the IR does not show what it did.
#pragma once

#include "worker/load/program_file.hpp"

#include <vector>

namespace halo::worker {

/// The function and all that the link may have inlined there; empty if it was built without -flto.
std::vector<const llvm::Function*> joined_by_link(ProgramFile& program, const llvm::Function& function);

/// Whether the link may have inlined a library's own definition of a symbol that the loader has bound to
/// another, or has yet to bind. New code would call whichever the loader picks.
bool link_may_have_bypassed_loader(ProgramFile& program, const llvm::Function& function);

} // namespace halo::worker
