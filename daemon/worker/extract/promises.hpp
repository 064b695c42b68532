#pragma once

#include "worker/extract/section_module.hpp"

/// What IR promises of its values. A program may break such a promise and still work, as long as the code
/// that breaks it is compiled apart from the code that could tell.
namespace halo::worker {

/// Lets types tell two accesses apart only where the build saw both: in functions that are joined by calls
/// which it could see through.
void separate_types(const SectionModule& section);
void forget_types(llvm::Function& function);

/// Makes arithmetic wrap, as the machine's does, unless it only counts a loop or forms an address.
void allow_overflow(llvm::Function& function);

/// Drops what either side of a direct call says of the arguments' and the result's values.
void forget_value_attributes(llvm::CallBase& call);

} // namespace halo::worker
