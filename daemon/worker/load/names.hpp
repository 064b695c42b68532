#pragma once

#include <llvm/IR/Value.h>

#include <string>

namespace halo::worker {

/// Ends the name of a function's copy in new code.
inline constexpr char copy_suffix[] = ".halo";
/// Ends the name by which new code refers to one of the program's own objects.
inline constexpr char live_suffix[] = ".live";

/// What the source calls a symbol, without parameters and without the suffixes that compilers add.
std::string source_name(llvm::StringRef symbol);

/// A phrase by which a person can find an argument or an instruction's value in the source.
std::string describe_value(const llvm::Value& value);

} // namespace halo::worker
