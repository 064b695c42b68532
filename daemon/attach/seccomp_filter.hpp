#pragma once

#include <linux/filter.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace halo {

/// A system call that a process would make.
struct SystemCall {
    std::string name;
    int number = 0;
    std::array<std::optional<std::uint64_t>, 6> arguments{}; ///< nothing where the value is not known
};

/// Whether a classic seccomp program answers ALLOW or LOG, whatever the unknown arguments and the
/// instruction pointer are. In doubt, and for a malformed program, the answer is no.
bool filter_allows(std::span<const sock_filter> filter, const SystemCall& call);

} // namespace halo
