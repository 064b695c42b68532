#pragma once

#include "base/descriptor.hpp"

namespace halo {

/// A listening socket in a process's own network namespace. Its name is abstract, so the process can reach it
/// whatever files it sees.
struct Outpost {
    /// Throws if the thread is gone, or its namespace may not be entered.
    static Outpost beside(pid_t thread);

    Descriptor listener;
    std::string name; ///< starts with a zero byte
};

} // namespace halo
