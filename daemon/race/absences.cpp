#include "race/absences.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/owned.hpp"
#include "bpf/absences.h"
#include "bpf/absences.skel.h"
#include "sample/bpf_support.hpp"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace halo {
namespace {

/// Attaching again may have to wait for the kernel, and the next trial of a search follows soon.
constexpr Seconds attached_for = 10s;

} // namespace

struct Absences::State {
    struct Watched {
        Descriptor process;
        halo_trials trials{};
    };

    Owned<absences_bpf, absences_bpf__destroy> program;
    Owned<bpf_link, bpf_link__destroy> link;
    std::map<pid_t, Watched> processes;
    std::uint64_t trials = 0;
    Time last_used{};

    /// Fails only for a process that has ended, whose trials end soon after.
    void publish(pid_t pid) {
        const Watched& watched = processes.at(pid);
        const int map = bpf_map__fd(program->maps.trials);
        const int key = watched.process.get();
        if (std::ranges::any_of(watched.trials.each, [](const auto& each) { return each.lanes != 0; })) {
            bpf_map_update_elem(map, &key, &watched.trials, BPF_ANY);
        } else {
            bpf_map_delete_elem(map, &key);
            processes.erase(pid);
        }
    }
};

Absences::Watch::Watch(State& state, pid_t pid, std::uint64_t lanes)
    : state_(state), pid_(pid), trial_(++state.trials) {
    Descriptor process(check(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), "watch a process"));
    State::Watched& watched = state.processes[pid];
    watched.process = std::move(process);
    auto* unused =
        std::ranges::find_if(watched.trials.each, [](const auto& each) { return each.lanes == 0; });
    if (unused == std::end(watched.trials.each))
        throw Error("{} of its libraries are in trials, so the others wait", std::size(watched.trials.each));
    *unused = {lanes, trial_};
    state.publish(pid);
}

Absences::Watch::~Watch() {
    for (auto& each : state_.processes[pid_].trials.each)
        if (each.trial == trial_)
            each = {};
    state_.publish(pid_);
    state_.last_used = Clock::now();
}

Seconds Absences::Watch::take(std::uint64_t block) const {
    const halo_block key{trial_, block};
    std::uint64_t away = 0;
    bpf_map_lookup_and_delete_elem(bpf_map__fd(state_.program->maps.absences), &key, &away);
    return std::chrono::nanoseconds(away);
}

Absences::Absences() : state_(std::make_unique<State>()) {}
Absences::~Absences() = default;

std::unique_ptr<Absences::Watch> Absences::watch(pid_t pid, std::uint64_t lanes) {
    if (!state_->program) {
        prepare_bpf();
        state_->program.reset(absences_bpf__open_and_load());
        check_bpf(state_->program != nullptr, "load the eBPF program that follows context switches");
    }
    if (!state_->link) {
        state_->link.reset(bpf_program__attach(state_->program->progs.on_switch));
        check_bpf(state_->link != nullptr, "follow context switches");
    }
    return std::make_unique<Watch>(*state_, pid, lanes);
}

void Absences::step(Time now) {
    if (state_->processes.empty() && now > state_->last_used + attached_for)
        state_->link.reset();
}

} // namespace halo
