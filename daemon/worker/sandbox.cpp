#include "worker/sandbox.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <memory>

namespace halo::worker {
namespace {

constexpr int allowed[] = {SCMP_SYS(brk),       SCMP_SYS(mmap),           SCMP_SYS(munmap),
                           SCMP_SYS(mremap),    SCMP_SYS(madvise),        SCMP_SYS(write),
                           SCMP_SYS(futex),     SCMP_SYS(getrandom),      SCMP_SYS(clock_gettime),
                           SCMP_SYS(getrusage), SCMP_SYS(rt_sigprocmask), SCMP_SYS(exit_group)};

/// halod limits the worker's data, but shared mappings and stacks do not count as that.
void limit_address_space() {
    rlimit limit{};
    check(getrlimit(RLIMIT_DATA, &limit), "read the worker's memory limit");
    if (limit.rlim_max == RLIM_INFINITY)
        return;
    const rlim_t mapped = std::stoull(read_file("/proc/self/statm")) * sysconf(_SC_PAGESIZE);
    limit.rlim_cur = limit.rlim_max += mapped;
    rlimit inherited{};
    check(getrlimit(RLIMIT_AS, &inherited), "read the worker's memory limit");
    if (limit.rlim_max < inherited.rlim_max)
        check(setrlimit(RLIMIT_AS, &limit), "limit the worker's memory");
}

} // namespace

void enter_sandbox() {
    limit_address_space();
    check(prctl(PR_SET_DUMPABLE, 0), "keep a job out of core dumps");
    const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                   &seccomp_release);
    int result = filter ? 0 : -ENOMEM;
    for (const int call : allowed)
        result = result < 0 ? result : seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, 0);
    result = result < 0 ? result : seccomp_load(filter.get());
    if (result < 0)
        throw Error("cannot confine the worker with seccomp: {}", std::strerror(-result));
}

} // namespace halo::worker
