#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

struct bpf_program;

namespace halo {

/// Sends libbpf's own messages to the debug log, and throws if the kernel cannot take CO-RE programs.
void prepare_bpf();

/// Throws "cannot <action>" with the cause and the remedy for errno, unless the step `succeeded`.
void check_bpf(bool succeeded, std::string_view action);

/// Runs an iterator over tasks on each thread of a process, and returns what it writes.
std::string visit_threads(bpf_program& iterator, pid_t pid, std::size_t most);

} // namespace halo
