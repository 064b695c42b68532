#include "admit/containers.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

#include <algorithm>
#include <ranges>

namespace halo {
namespace {

constexpr std::size_t most_known = 4096;
constexpr std::size_t most_ancestors = 256;

} // namespace

std::vector<Containers::Ancestor> Containers::line_of(pid_t pid, const KernelFacts& facts) const {
    std::vector<Ancestor> line{{pid, facts}};
    while (const pid_t parent = line.back().facts.parent) {
        // A line that is cut short could hide its supervisor.
        if (line.size() == most_ancestors)
            throw Error("it has more than {} ancestors, so its container cannot be told", most_ancestors);
        try {
            line.push_back({parent, kernel_facts(parent, proc_)});
        } catch (const Error&) {
            // It has no executable if it is the kernel's, or if its first thread has left. If it has ended,
            // its child has a new parent.
            const pid_t next = parent_of(line.back().pid, proc_);
            if (next == parent)
                line.push_back(
                    {parent, {.parent = parent_of(parent, proc_), .depth = line.back().facts.depth}});
            else
                line.back().facts.parent = next;
        }
    }
    return line;
}

Container Containers::described(const Supervisor& supervisor) {
    const Container bare = supervisor.bare();
    if (const auto known = known_.find(bare.realm); known != known_.end())
        return known->second;
    if (known_.size() == most_known)
        known_.clear();
    try {
        return known_[bare.realm] = supervisor.described();
    } catch (const Error& error) {
        log::info("container {} has no known image: {}", bare.title(), error.what());
        return known_[bare.realm] = bare;
    }
}

/// A cgroup that was made for it names it in later runs too. Otherwise it is like no other.
std::string Containers::realm_below(const Ancestor& inner, const Ancestor& outer) const {
    if (inner.facts.own_pid == 1 && !inner.facts.cgroup.empty() && inner.facts.cgroup != outer.facts.cgroup)
        return "cgroup " + inner.facts.cgroup;
    return fmt::format("process {} of {:.2f} in {}", inner.pid, times_of(inner.pid, proc_).started.count(),
                       read_file(proc_ / "sys/kernel/random/boot_id"));
}

std::optional<Container> Containers::of(pid_t pid, const KernelFacts& facts) {
    const std::vector<Ancestor> line = line_of(pid, facts);
    std::optional<Container> container;
    // Only the outermost counts, since a container can run a supervisor of its own.
    for (const Ancestor& each : line | std::views::drop(1) | std::views::reverse)
        if (const auto supervisor =
                container || each.facts.depth != 0
                    ? std::nullopt
                    : Supervisor::at(proc_ / std::to_string(each.pid), each.facts, facts.cgroup))
            container = described(*supervisor);
    if (facts.depth <= (container ? 1 : 0))
        return container;

    const auto outer =
        std::ranges::find_if(line, [&](const Ancestor& each) { return each.facts.depth < facts.depth; });
    const Ancestor outside = outer == line.end() ? Ancestor() : *outer;
    Container sandbox = container.value_or(Container{.owner = outside.facts.real_uid});
    sandbox.realm += "; " + realm_below(outer[-1], outside);
    return sandbox;
}

} // namespace halo
