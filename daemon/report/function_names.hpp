#pragma once

#include "elf/elf_file.hpp"

#include <functional>
#include <map>

namespace halo {

struct FunctionName {
    std::string symbol; ///< empty if none is known
    bool has_ir = false;
};

/// Fills in the functions at these addresses of an untrusted file, from its symbol table and from what
/// halo-cc recorded, which survives `strip`. It leaves what it cannot read, or has no time for.
void name_functions(const std::shared_ptr<const ElfFile>& file, std::map<std::uint64_t, FunctionName>& names,
                    const std::function<bool()>& has_time);

} // namespace halo
