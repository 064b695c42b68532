#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace halo {

/// Writes up to a page into another process, if `is_right` holds at a moment when the pages that the bytes
/// will land in are already fixed. Whatever the process maps at the address after that moment is not touched.
/// Returns whether all was written, and throws only if the kernel does not offer the means.
///
/// A check followed by an ordinary write would leave a window, however short, in which a library can be
/// unloaded and its address be given to a buffer.
bool pinned_write(pid_t thread, std::uint64_t address, std::string_view bytes,
                  const std::function<bool()>& is_right);

} // namespace halo
