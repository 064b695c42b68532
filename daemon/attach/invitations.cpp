#include "attach/invitations.hpp"

#include "attach/system_calls.hpp"
#include "base/error.hpp"
#include "base/threads.hpp"

namespace halo {

abi::Permit Invitations::permit(pid_t pid, int table_protection) {
    const abi::Permit permit = threads_of(pid).size() == 1 ? abi::Permit::Alone : abi::Permit::InAThread;
    if (const auto refused = seccomp_.first_refused(pid, attach_calls(permit, table_protection)))
        throw Error("its seccomp filter does not allow {}, which Halo needs; allow that call", *refused);
    return permit;
}

} // namespace halo
