#include "attach/seccomp.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/threads.hpp"
#include "bpf/seccomp.skel.h"
#include "sample/bpf_support.hpp"

#include <linux/seccomp.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <vector>

namespace halo {
namespace {

using Filter = std::vector<sock_filter>;

/// Nothing if the thread has gone.
std::optional<int> seccomp_mode(pid_t pid, pid_t thread) {
    const std::filesystem::path path = fmt::format("/proc/{}/task/{}/status", pid, thread);
    std::string status;
    try {
        status = read_file(path);
    } catch (const Error&) {
        if (access(path.c_str(), F_OK) == 0)
            throw;
        return std::nullopt;
    }
    // A thread that has ended keeps its mode, though not its filters.
    if (status.find("\nState:\tZ") != std::string::npos)
        return std::nullopt;
    constexpr std::string_view label = "\nSeccomp:\t";
    const std::size_t position = status.find(label);
    return position == std::string::npos ? SECCOMP_MODE_DISABLED : status[position + label.size()] - '0';
}

} // namespace

class SeccompInspector::FilterReader {
public:
    FilterReader() {
        prepare_bpf();
        program_.reset(seccomp_bpf__open_and_load());
        check_bpf(program_ != nullptr, "load the eBPF reader of seccomp filters");
        ring_.reset(ring_buffer__new(bpf_map__fd(program_->maps.filters), collect, this, nullptr));
        check_bpf(ring_ != nullptr, "map the ring of seccomp filters");
    }

    /// The filters of all threads of a process that is known to have some.
    std::vector<Filter> read(pid_t pid) {
        ++program_->bss->inspection;
        program_->bss->incomplete = false;

        // The program answers through the ring, since an iterator's own buffer is too small.
        visit_threads(*program_->progs.copy_filters, pid, 0);
        ring_buffer__consume(ring_.get());
        std::vector<Filter> filters = std::exchange(collected_, {});
        if (program_->bss->incomplete || filters.empty())
            throw Error("cannot read the seccomp filters of process {}: it has ended, or has too many", pid);
        return filters;
    }

private:
    static int collect(void* context, void* record, std::size_t size) {
        const std::span code(static_cast<const sock_filter*>(record), size / sizeof(sock_filter));
        static_cast<FilterReader*>(context)->collected_.emplace_back(code.begin(), code.end());
        return 0;
    }

    Owned<seccomp_bpf, seccomp_bpf__destroy> program_;
    Owned<ring_buffer, ring_buffer__free> ring_;
    std::vector<Filter> collected_;
};

SeccompInspector::SeccompInspector() = default;
SeccompInspector::~SeccompInspector() = default;

std::optional<std::string> SeccompInspector::first_refused(pid_t pid, std::span<const SystemCall> calls) {
    std::set<int> modes;
    for (const pid_t thread : threads_of(pid))
        if (const auto mode = seccomp_mode(pid, thread))
            modes.insert(*mode);
    if (modes.empty())
        throw Error("process {} has ended", pid);

    modes.erase(SECCOMP_MODE_DISABLED);
    if (modes.empty() || calls.empty())
        return std::nullopt;
    if (modes != std::set{SECCOMP_MODE_FILTER})
        return calls.front().name;

    if (!reader_)
        reader_ = std::make_unique<FilterReader>();
    const std::vector<Filter> filters = reader_->read(pid);
    for (const SystemCall& call : calls)
        if (!std::ranges::all_of(filters, [&](const Filter& filter) { return filter_allows(filter, call); }))
            return call.name;
    return std::nullopt;
}

} // namespace halo
