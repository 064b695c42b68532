#pragma once

#include <llvm/IR/Value.h>

#include <string>

namespace halo::compile {

/// What the source calls a symbol, without parameters and without the suffixes that compilers add.
std::string source_name(llvm::StringRef symbol);

/// A phrase by which a person can find an argument or an instruction's value in the source.
std::string describe_value(const llvm::Value& value);

} // namespace halo::compile
