#include "attach/thread_permit.hpp"

#include "base/cpu_quota.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "elf/dynamic.hpp"

namespace halo {
namespace {

constexpr Seconds look_interval = 2s;

/// From version 2.34 on, glibc has dlsym and threads in this one file.
std::uint64_t find_dlsym(const ProcessImage& process) {
    std::uint64_t address = 0;
    for (const Module& module : process.modules())
        if (read_dependencies(*module.file).name == "libc.so.6")
            for_each_export(*module.file, [&](std::string_view name, std::uint64_t function) {
                if (name == "dlsym" && function != 0)
                    address = module.bias + function;
            });
    return address;
}

} // namespace

void ThreadPermit::renew(Arena& arena, const ProcessImage& process, Invitations& invitations, unsigned most,
                         Time now) try {
    if (most == 1 || now < next_look_)
        return;
    next_look_ = now + look_interval;
    if (!dlsym_)
        dlsym_ = find_dlsym(process);
    if (dlsym_ == 0)
        throw Error("it does not use glibc 2.34 or later as a shared library");
    const pid_t thread = process.address_space().thread();
    invitations.check_threads_allowed(thread);
    const double cores = cpu_quota(read_file(fmt::format("/proc/{}/cgroup", thread))).value_or(most);
    if (cores < 2)
        throw Error("its CPU quota is under two cores");
    arena.allow_threads(static_cast<unsigned>(std::min<double>(cores, most)), *dlsym_);
    refusal_.clear();
} catch (const Error& error) {
    arena.allow_threads(1, dlsym_.value_or(0));
    if (std::exchange(refusal_, error.what()) != refusal_)
        log::info("process {} gets no threads: {}", process.address_space().thread(), refusal_);
}

} // namespace halo
