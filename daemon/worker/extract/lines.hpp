#pragma once

#include "worker/extract/section_module.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

namespace halo::worker {

/// Gives each instruction of the members a location, at line 0 if the program had no -g. So whatever the
/// optimizer does, an instruction still says which function it came from.
///
/// Locations have no columns. That field instead numbers the block that the instruction is in now.
class Lines {
public:
    /// The number of a block that is not expected to run.
    static constexpr unsigned fallback = 1;

    explicit Lines(const SectionModule& section);

    /// The entry of the member that goes by this name in the debug information, unless that is the root.
    [[nodiscard]] std::optional<std::uint64_t> callee_named(llvm::StringRef name) const;

    /// Renumbers a block as a fallback.
    static void mark_fallback(llvm::BasicBlock& block);

private:
    llvm::StringMap<std::uint64_t> entries_;
    std::uint64_t root_;
};

/// The symbol of a function, as its debug information has it.
llvm::StringRef symbol_of(const llvm::DISubprogram& function);

} // namespace halo::worker
