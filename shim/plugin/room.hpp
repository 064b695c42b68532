#pragma once

#include <llvm/IR/Module.h>

namespace halo::plugin {

/// Adds room for new versions of these functions, as abi/room.hpp describes, to that which the runtime has.
void add_room(llvm::Module& module, llvm::ArrayRef<llvm::Function*> functions);

} // namespace halo::plugin
