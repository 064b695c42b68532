#pragma once

#include <string_view>

namespace halo {

/// Sends libbpf's own messages to the debug log, and throws if the kernel cannot take CO-RE programs.
void prepare_bpf();

/// Throws "cannot <action>" with the cause and the remedy for errno, unless the step `succeeded`.
void check_bpf(bool succeeded, std::string_view action);

} // namespace halo
