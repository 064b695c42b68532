#include "attach/locking.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <linux/capability.h>

#include <algorithm>
#include <sstream>

namespace halo {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
/// A few locked pages only hold a secret.
constexpr std::uint64_t few_pages = 2 * mebibyte;
constexpr std::uint64_t largest_arena = 16 * mebibyte;

/// The number at the start of a line, after its label. Nothing if a word stands there.
std::optional<std::uint64_t> number_after(const std::string& text, const std::string& label,
                                          std::ios::fmtflags base = std::ios::dec) {
    const std::size_t at = text.find('\n' + label);
    std::istringstream rest(at == text.npos ? "" : text.substr(at + 1 + label.size()));
    rest.setf(base, std::ios::basefield);
    std::uint64_t number = 0;
    return rest >> number ? std::optional(number) : std::nullopt;
}

} // namespace

std::optional<std::uint64_t> most_to_lock(pid_t thread) {
    const std::filesystem::path directory = fmt::format("/proc/{}", thread);
    const std::string status = read_file(directory / "status");
    const std::uint64_t locked = number_after(status, "VmLck:").value_or(0) << 10;
    if (locked <= few_pages)
        return std::nullopt;
    const std::optional<std::uint64_t> limit =
        number_after(read_file(directory / "limits"), "Max locked memory");
    // The capability counts only outside any container's user namespace.
    std::error_code gone;
    if (!limit || ((number_after(status, "CapEff:", std::ios::hex).value_or(0) >> CAP_IPC_LOCK & 1) != 0 &&
                   std::filesystem::equivalent(directory / "ns/user", "/proc/self/ns/user", gone)))
        return largest_arena;
    // An arena replaces a part of the room. If all is locked, so is that, and the total does not grow. But
    // the kernel checks the limit before it takes the old mapping off.
    const bool is_all_locked = (number_after(status, "VmSize:").value_or(0) << 10) < locked + mebibyte;
    if (!is_all_locked || *limit < locked + 2 * mebibyte)
        throw Error("it locks its memory, and new code could take it past its limit of {} MiB; give it "
                    "LimitMEMLOCK=infinity or CAP_IPC_LOCK",
                    *limit / mebibyte);
    return std::min(largest_arena, *limit - locked);
}

} // namespace halo
