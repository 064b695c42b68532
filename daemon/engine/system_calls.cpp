#include "engine/system_calls.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <ctime>

namespace halo {
namespace {

constexpr std::nullopt_t any = std::nullopt;

const SystemCall block_signals{"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_BLOCK, any, any, 8}};
const SystemCall restore_signals{"rt_sigprocmask", SYS_rt_sigprocmask, {SIG_SETMASK, any, 0, 8}};

const SystemCall attaching[] = {
    block_signals,
    restore_signals,
    {"getpid", SYS_getpid},
    {"clock_gettime", SYS_clock_gettime, {CLOCK_MONOTONIC}},
    {"socket", SYS_socket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0}},
    {"connect", SYS_connect},
    {"sendto", SYS_sendto, {any, any, any, MSG_NOSIGNAL, 0, 0}},
    {"poll", SYS_poll},
    {"recvmsg", SYS_recvmsg, {any, any, MSG_CMSG_CLOEXEC}},
    {"pread64", SYS_pread64},
    {"mmap",
     SYS_mmap,
     {any, any, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE}},
    {"mmap", SYS_mmap, {any, any, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED}},
    {"mmap", SYS_mmap, {any, any, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED}},
    {"madvise", SYS_madvise, {any, any, MADV_DONTFORK}},
    {"madvise", SYS_madvise, {any, any, MADV_WIPEONFORK}},
    {"munmap", SYS_munmap},
    {"close", SYS_close},
};

const SystemCall racing[] = {
    {"clock_gettime", SYS_clock_gettime, {CLOCK_THREAD_CPUTIME_ID}}, block_signals, restore_signals};

} // namespace

std::span<const SystemCall> attach_calls() {
    return attaching;
}

std::span<const SystemCall> trial_calls() {
    return racing;
}

} // namespace halo
