#include "attach/invitations.hpp"

#include "attach/system_calls.hpp"
#include "base/error.hpp"
#include "base/threads.hpp"

#include <sys/stat.h>

namespace halo {
namespace {

bool is_seen_below(const std::filesystem::path& root, const std::filesystem::path& file) {
    struct stat ours{};
    struct stat theirs{};
    return stat(file.c_str(), &ours) == 0 && stat((root / file.relative_path()).c_str(), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

} // namespace

std::optional<std::filesystem::path> Invitations::socket_for(unsigned request,
                                                             const std::filesystem::path& root) const {
    const std::size_t first = is_seen_below(root, sockets_.front()) ? 0 : sockets_.size();
    const std::size_t turn = (first + request) % (sockets_.size() + 1);
    return turn == sockets_.size() ? std::nullopt : std::optional(sockets_[turn]);
}

abi::Permit Invitations::permit(pid_t pid, int table_protection) {
    const abi::Permit permit = threads_of(pid).size() == 1 ? abi::Permit::Alone : abi::Permit::InAThread;
    if (const auto refused = seccomp_.first_refused(pid, attach_calls(permit, table_protection)))
        throw Error("its seccomp filter does not allow {}, which Halo needs; allow that call", *refused);
    return permit;
}

void Invitations::check_threads_allowed(pid_t pid) {
    if (const auto refused = seccomp_.first_refused(pid, team_calls()))
        throw Error("its seccomp filter does not allow {}", *refused);
}

} // namespace halo
