#pragma once

#include <llvm/IR/Constant.h>
#include <llvm/IR/DataLayout.h>

namespace halo::worker {

/// Whether the bytes that a file holds for a constant are still those of its IR, and not what a tool has
/// stamped in since. Addresses are taken to be.
bool is_unchanged(const llvm::Constant& constant, llvm::StringRef bytes, const llvm::DataLayout& layout);

} // namespace halo::worker
