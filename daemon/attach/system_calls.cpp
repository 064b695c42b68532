#include "attach/system_calls.hpp"

#include "shim/runtime/own_thread.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <ctime>

namespace halo {
namespace {

constexpr std::nullopt_t any = std::nullopt;

const SystemCall attaching[] = {
    {"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_BLOCK, any, any, 8}},
    {"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_SETMASK, any, 0, 8}},
    {"getpid", SYS_getpid},
    {"clock_gettime", SYS_clock_gettime, {CLOCK_MONOTONIC}},
    {"socket", SYS_socket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0}},
    {"connect", SYS_connect},
    {"sendto", SYS_sendto, {any, any, any, MSG_NOSIGNAL, 0, 0}},
    {polling.name, polling.number},
    {"recvmsg", SYS_recvmsg, {any, any, MSG_CMSG_CLOEXEC}},
    {"pread64", SYS_pread64},
    {"mmap",
     SYS_mmap,
     {any, any, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED}},
    {"mmap", SYS_mmap, {any, any, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED}},
    {"madvise", SYS_madvise, {any, any, MADV_WIPEONFORK}},
    {"close", SYS_close},
};

const SystemCall in_a_thread[] = {
    {"clone", SYS_clone, {own_thread_flags}},
    {"close_range", SYS_close_range, {0, ~0U, CLOSE_RANGE_UNSHARE}},
    {"exit", SYS_exit, {0}},
};

const SystemCall in_a_team[] = {{"brk", SYS_brk},
                                {"clone", SYS_clone},
                                {"clone3", SYS_clone3},
                                {"close", SYS_close},
                                {"exit", SYS_exit},
                                {"fstat", SYS_fstat},
                                {"futex", SYS_futex},
                                {"getpid", SYS_getpid},
                                {"getrandom", SYS_getrandom},
                                {"gettid", SYS_gettid},
                                {"madvise", SYS_madvise},
                                {"mmap", SYS_mmap},
                                {"mprotect", SYS_mprotect},
                                {"munmap", SYS_munmap},
                                {"newfstatat", SYS_newfstatat},
                                {"openat", SYS_openat},
                                {"pread64", SYS_pread64},
                                {"read", SYS_read},
                                {"rseq", SYS_rseq},
                                {"rt_sigaction", SYS_rt_sigaction},
                                {"rt_sigprocmask", SYS_rt_sigprocmask},
                                {"sched_getaffinity", SYS_sched_getaffinity},
                                {"sched_yield", SYS_sched_yield},
                                {"set_robust_list", SYS_set_robust_list},
                                {"tgkill", SYS_tgkill}};

} // namespace

std::span<const SystemCall> team_calls() {
    return in_a_team;
}

std::vector<SystemCall> attach_calls(abi::Permit permit, int table_protection) {
    std::vector calls(std::begin(attaching), std::end(attaching));
    calls.push_back(
        {"mmap",
         SYS_mmap,
         {any, any, PROT_READ | PROT_EXEC | (table_protection & guarded_code), MAP_SHARED | MAP_FIXED}});
    calls.push_back({"mmap", SYS_mmap, {any, any, table_protection, MAP_PRIVATE | MAP_FIXED}});
    if (permit == abi::Permit::InAThread)
        calls.insert(calls.end(), std::begin(in_a_thread), std::end(in_a_thread));
    return calls;
}

} // namespace halo
