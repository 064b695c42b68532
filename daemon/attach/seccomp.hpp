#pragma once

#include "attach/seccomp_filter.hpp"

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace halo {

/// Tells, without touching a process, whether seccomp would let it make some calls. Its eBPF program is
/// loaded when the first process with a filter is met.
class SeccompInspector {
public:
    SeccompInspector();
    ~SeccompInspector();

    /// The name of the first of `calls` that some thread is not plainly allowed; strict mode refuses all.
    /// Throws if the process is gone or its filters cannot be read, which is no permission either.
    std::optional<std::string> first_refused(pid_t pid, std::span<const SystemCall> calls);

private:
    class FilterReader;

    std::unique_ptr<FilterReader> reader_;
};

} // namespace halo
