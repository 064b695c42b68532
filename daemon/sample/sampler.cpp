#include "sample/sampler.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/kernel_facts.hpp"
#include "base/owned.hpp"
#include "bpf/events.h"
#include "bpf/sampler.skel.h"
#include "sample/bpf_support.hpp"
#include "sample/frequency.hpp"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <vector>

namespace halo {
namespace {

constexpr unsigned max_frequency = 10'000;
/// Ends a drain even if events come faster than the handler takes them.
constexpr unsigned max_events_per_drain = 16384;

std::uint64_t period_ns(unsigned hertz) {
    return 1'000'000'000 / hertz;
}

/// A megabyte holds the stacks of one CPU at 99 Hz for half a second.
unsigned ring_bytes(unsigned cpus) {
    return std::clamp(std::bit_ceil(cpus), 4U, 16U) << 20;
}

/// Empty if the CPU is offline.
Descriptor open_cpu_clock(int cpu, std::uint64_t period) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = period;
    attributes.exclude_idle = 1;
    attributes.disabled = 1;
    Descriptor clock(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
    check_bpf(clock || errno == ENODEV, "open the CPU clock");
    return clock;
}

void insert(const bpf_map* set, pid_t pid) {
    const bool present = true;
    check(bpf_map_update_elem(bpf_map__fd(set), &pid, &present, BPF_ANY), "name a process to the sampler");
}

SamplerEvent decode(const halo_event& event) {
    switch (event.kind) {
    case HALO_EVENT_EXEC:
        return Exec{event.pid, event.name.bytes};
    case HALO_EVENT_FORK:
        return Fork{.parent = event.parent, .child = event.pid};
    case HALO_EVENT_EXIT:
        return Exit{.pid = event.pid,
                    .age = std::chrono::nanoseconds(event.period_ns),
                    .status = static_cast<int>(event.status),
                    .fault = static_cast<int>(event.fault),
                    .fault_address = event.registers.ip};
    default:
        return Sample{.pid = event.pid,
                      .thread = event.thread,
                      .forebear = event.parent,
                      .weight = std::chrono::nanoseconds(event.period_ns),
                      .registers = event.registers,
                      .stack = {reinterpret_cast<const std::byte*>(&event + 1), event.stack_size}};
    }
}

} // namespace

struct Sampler::State {
    Owned<sampler_bpf, sampler_bpf__destroy> programs;
    Owned<ring_buffer, ring_buffer__free> ring;
    std::vector<Descriptor> clocks;

    const std::function<void(const SamplerEvent&)>* handler = nullptr;
    unsigned delivered = 0;
    std::exception_ptr failure; ///< of the handler, carried past libbpf's frames

    static int deliver(void* context, void* record, std::size_t /*size*/) {
        State& state = *static_cast<State*>(context);
        try {
            (*state.handler)(decode(*static_cast<const halo_event*>(record)));
            return ++state.delivered < max_events_per_drain ? 0 : -EAGAIN;
        } catch (...) {
            state.failure = std::current_exception();
            return -ECANCELED;
        }
    }
};

Sampler Sampler::start(std::optional<pid_t> ancestor) {
    prepare_bpf();
    const int cpus = check(libbpf_num_possible_cpus(), "count the CPUs");
    const unsigned ring_size = ring_bytes(sysconf(_SC_NPROCESSORS_ONLN));

    auto state = std::make_unique<State>();
    state->programs.reset(sampler_bpf__open());
    sampler_bpf* programs = state->programs.get();
    check_bpf(programs != nullptr, "open the eBPF sampler");
    programs->rodata->pid_namespace_inode = own_pid_namespace();
    programs->rodata->family_only = ancestor.has_value();
    programs->rodata->sample_room = ring_size - ring_size / 8;
    programs->bss->period_ns = period_ns(watching_frequency);
    bpf_map__set_max_entries(programs->maps.events, ring_size);
    if (!ancestor)
        bpf_map__set_max_entries(programs->maps.family, 1);
    check_bpf(sampler_bpf__load(programs) == 0, "load the eBPF sampler");

    if (ancestor)
        insert(programs->maps.family, *ancestor);
    state->ring.reset(
        ring_buffer__new(bpf_map__fd(programs->maps.events), State::deliver, state.get(), nullptr));
    check_bpf(state->ring != nullptr, "map the sampler's ring");
    check_bpf(sampler_bpf__attach(programs) == 0, "trace exec, fork and exit");

    for (int cpu = 0; cpu < cpus; ++cpu) {
        Descriptor clock = open_cpu_clock(cpu, programs->bss->period_ns);
        if (!clock)
            continue;
        check_bpf(ioctl(clock.get(), PERF_EVENT_IOC_SET_BPF, bpf_program__fd(programs->progs.on_sample)) ==
                          0 &&
                      ioctl(clock.get(), PERF_EVENT_IOC_ENABLE, 0) == 0,
                  "sample the CPU clock");
        state->clocks.push_back(std::move(clock));
    }
    return Sampler(std::move(state));
}

Sampler::Sampler(std::unique_ptr<State> state) : state_(std::move(state)) {}
Sampler::Sampler(Sampler&&) noexcept = default;
Sampler& Sampler::operator=(Sampler&&) noexcept = default;
Sampler::~Sampler() = default;

// The ring's own descriptor polls as readable whenever a sample waits; an epoll set only after a wake-up.
int Sampler::descriptor() const {
    return ring_buffer__epoll_fd(state_->ring.get());
}

void Sampler::drain(const std::function<void(const SamplerEvent&)>& handler) {
    state_->handler = &handler;
    state_->delivered = 0;
    ring_buffer__consume(state_->ring.get());
    // The set forgets a wake-up only when it is asked while the ring is empty.
    if (!state_->failure)
        ring_buffer__poll(state_->ring.get(), 0);
    if (state_->failure)
        std::rethrow_exception(std::exchange(state_->failure, nullptr));
}

void Sampler::set_frequency(unsigned hertz) {
    if (hertz < 1 || hertz > max_frequency)
        throw Error("cannot sample at {} Hz: choose from 1 to {}", hertz, max_frequency);
    const std::uint64_t period = period_ns(hertz);
    // Setting a period restarts the timers, so a caller that repeats itself would starve them.
    if (std::exchange(state_->programs->bss->period_ns, period) == period)
        return;
    for (const Descriptor& clock : state_->clocks)
        check(ioctl(clock.get(), PERF_EVENT_IOC_PERIOD, &period), "change the sampling frequency");
}

void Sampler::watch(pid_t pid, bool watched, bool brood) {
    const bpf_map* set = state_->programs->maps.watched;
    if (watched)
        check(bpf_map_update_elem(bpf_map__fd(set), &pid, &brood, BPF_ANY), "watch a process");
    else
        bpf_map_delete_elem(bpf_map__fd(set), &pid);
}

void Sampler::expect(const std::string& name, bool urgent) {
    halo_name key{};
    name.copy(key.bytes, sizeof key.bytes - 1);
    check(bpf_map_update_elem(bpf_map__fd(state_->programs->maps.expected), &key, &urgent, BPF_ANY),
          "name a program to the sampler");
}

std::string Sampler::name_of(const std::filesystem::path& exe) {
    return exe.filename().native().substr(0, HALO_NAME_BYTES - 1);
}

std::uint64_t Sampler::samples() const {
    return state_->programs->bss->samples;
}

std::uint64_t Sampler::lost() const {
    return state_->programs->bss->lost;
}

} // namespace halo
