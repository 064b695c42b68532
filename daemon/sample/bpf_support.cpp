#include "sample/bpf_support.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/owned.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

namespace halo {
namespace {

int log_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
    if (level != LIBBPF_WARN)
        return 0;
    std::array<char, 16384> buffer{};
    std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
    std::string_view message = buffer.data();
    if (message.ends_with('\n'))
        message.remove_suffix(1);
    log::write(log::Level::Debug, message);
    return 0;
}

std::string_view remedy(int error) {
    if (error != EPERM && error != EACCES)
        return "Halo needs Linux 6.1 or later, built with eBPF and perf events";
    if (geteuid() != 0)
        return "this needs root, so run it with sudo";
    return "grant CAP_SYS_ADMIN and allow the system calls bpf and perf_event_open in this container or unit";
}

} // namespace

void prepare_bpf() {
    libbpf_set_print(log_libbpf);
    if (access("/sys/kernel/btf/vmlinux", F_OK) != 0)
        throw Error("cannot use eBPF: /sys/kernel/btf/vmlinux is missing; mount /sys, or boot a kernel built "
                    "with CONFIG_DEBUG_INFO_BTF");
}

void check_bpf(bool succeeded, std::string_view action) {
    const int error = errno;
    if (!succeeded)
        throw Error("cannot {}: {}; {}", action, std::strerror(error), remedy(error));
}

std::string visit_threads(bpf_program& iterator, pid_t pid, std::size_t most) {
    // The kernel and libbpf refuse these unless all their other bytes are zero, padding included.
    bpf_iter_link_info scope;
    std::memset(&scope, 0, sizeof scope);
    scope.task.pid = pid;
    bpf_iter_attach_opts options;
    std::memset(&options, 0, sizeof options);
    options.sz = sizeof options;
    options.link_info = &scope;
    options.link_info_len = sizeof scope;
    const Owned<bpf_link, bpf_link__destroy> link(bpf_program__attach_iter(&iterator, &options));
    check_bpf(link != nullptr, "visit a process's threads");
    const Descriptor visit(check(bpf_iter_create(bpf_link__fd(link.get())), "visit a process's threads"));
    return visit.read_all(most);
}

} // namespace halo
