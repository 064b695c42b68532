#include "attach/family.hpp"

#include "base/log.hpp"

#include <algorithm>

namespace halo {
namespace {

/// halod has heard of a fork within this time.
constexpr Seconds fork_delay = 1s;

} // namespace

double Family::cores() const {
    const auto head = head_.lock();
    if (!head)
        return 0;
    double cores = head->process().cores_with_brood();
    for (const Process* heir : heirs())
        cores += heir->is_admitted() ? heir->cores : 0;
    return cores;
}

std::vector<const Process*> Family::heirs() const {
    const auto head = head_.lock();
    std::vector<const Process*> heirs;
    for (const auto& [pid, child] : head->given_code().sharers)
        if (child->is_admitted() ? child->terms == head->process().terms : child->holds_code())
            heirs.push_back(child);
    std::ranges::sort(heirs, std::greater(), &Process::active);
    return heirs;
}

std::vector<pid_t> Family::pids() const {
    std::vector pids{head()->process().pid};
    for (const Process* heir : heirs())
        pids.push_back(heir->pid);
    return pids;
}

bool Family::adopt(Instance& instance) {
    const auto head = head_.lock();
    const pid_t pid = instance.process().pid;
    if (!head || !head->given_code().sharers.contains(pid) || instance.bias() != head->bias() ||
        !head->reach_heir(pid))
        return false;
    instance.borrow_from(head);
    // Its gates were put in order when it was admitted.
    if (routes_ && !is_partial_)
        route_heir(*head, pid);
    return true;
}

void Family::route_heir(const Instance& head, pid_t heir) try {
    of_heirs_[heir] = routes_;
    if (const std::optional<ModuleMemory> memory = head.reach_heir(heir))
        Gates(*memory, head.bias()).route_all(*routes_);
} catch (const Error& error) {
    log::debug("process {}: {}", heir, error.what());
}

void Family::route(SharedRoutes routes, Time now, std::size_t most_heirs) {
    const auto head = head_.lock();
    if (routes != routes_) {
        routes_.reset();
        head->route_all(*routes);
        routes_ = std::move(routes);
        changed_ = now;
        is_confirmed_ = false;
    }
    is_partial_ = most_heirs != all_heirs;
    for (const Process* heir : heirs()) {
        if (most_heirs-- == 0)
            break;
        if (of_heirs_[heir->pid] != routes_)
            route_heir(*head, heir->pid);
    }
}

void Family::catch_up(Time now) {
    const auto head = head_.lock();
    const auto& sharers = head->given_code().sharers;
    std::erase_if(of_heirs_, [&](const auto& each) { return !sharers.contains(each.first); });
    // A thread that was on its way into an experiment may have closed a gate after it was set.
    if (routes_ && !is_partial_ && now > changed_ + fork_delay && !std::exchange(is_confirmed_, true)) {
        head->attempt(now, [&] { head->route_all(*routes_); });
        for (const Process* heir : heirs())
            route_heir(*head, heir->pid);
    }
    if (!routes_ || is_partial_ || of_heirs_.size() == sharers.size())
        return;
    for (const Process* heir : heirs())
        if (of_heirs_.try_emplace(heir->pid, routes_).second && heir->first_seen < changed_ + fork_delay)
            route_heir(*head, heir->pid);
}

} // namespace halo
