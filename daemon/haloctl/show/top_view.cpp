#include "haloctl/show/top_view.hpp"

#include "base/text.hpp"
#include "haloctl/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

namespace halo {
namespace {

using Order = TopView::Order;

/// Both are indexed by Order.
constexpr std::string_view order_keys = "PNSTA";
constexpr std::array order_names{"CPU", "PID and ID", "speed-up", "trials", "name"};

constexpr std::size_t most_gains = 3;
constexpr std::size_t most_trials = 3;
constexpr std::size_t longest_root = 60;

// Numbers sort the largest first, as in top(1), and names from A.

bool precedes(const SectionStatus& a, const SectionStatus& b, Order order) {
    switch (order) {
    case Order::Id:
        return a.id < b.id;
    case Order::Speedup:
        return std::tie(b.speedup, a.id) < std::tie(a.speedup, b.id);
    case Order::Trials:
        return std::tie(b.trials, a.id) < std::tie(a.trials, b.id);
    case Order::Name:
        return std::tie(a.root, a.id) < std::tie(b.root, b.id);
    default:
        return std::tie(b.cpu_percent, a.id) < std::tie(a.cpu_percent, b.id);
    }
}

bool precedes(const ProcessStatus& a, const ProcessStatus& b, Order order) {
    if (order == Order::Name)
        return std::pair(file_name(a.exe), a.pid) < std::pair(file_name(b.exe), b.pid);
    if (order == Order::Speedup)
        return std::tie(b.speedup, a.pid) < std::tie(a.speedup, b.pid);
    return order == Order::Id ? b.pid < a.pid
                              : std::tie(b.cpu_percent, a.pid) < std::tie(a.cpu_percent, b.pid);
}

std::vector<std::string> cells_of(const SectionStatus& section) {
    return {section.id.substr(0, 8),
            user_name(section.uid),
            fmt::format("{:.1f}", section.cpu_percent),
            section.state,
            fmt::format("{:.2f}x", section.speedup),
            std::to_string(section.trials),
            fmt::format("{} in {}", shortened(section.root, longest_root), file_name(section.exe))};
}

std::vector<std::string> cells_of(const ProcessStatus& process) {
    return {std::to_string(process.pid),
            user_name(process.uid),
            fmt::format("{:.1f}", process.cpu_percent),
            process.state,
            fmt::format("{:.2f}x", process.speedup),
            file_name(process.exe) + (process.container ? " in " + *process.container : "") +
                (process.reason ? ": " + *process.reason : "")};
}

/// The heading, and the `room` rows that the view has scrolled to.
template <typename Entry>
std::vector<Row> rows_of(const std::vector<Entry>& entries, std::vector<std::string> heading,
                         const TopView& view, std::size_t room) {
    std::vector<const Entry*> sorted(entries.size());
    std::ranges::transform(entries, sorted.begin(), [](const Entry& entry) { return &entry; });
    std::ranges::sort(sorted, [&](const Entry* a, const Entry* b) {
        return view.reversed ? precedes(*b, *a, view.order) : precedes(*a, *b, view.order);
    });
    std::vector<Row> rows{{std::move(heading), style::reverse}};
    for (const Entry* entry :
         std::span(sorted).subspan(std::min<std::size_t>(view.scrolled, sorted.size() - room), room))
        rows.push_back({cells_of(*entry), style_of(entry->state)});
    return rows;
}

std::vector<Line> summary(const Status& status, std::time_t now) {
    std::vector<Line> lines;
    const auto add = [&](const std::string& text, std::string_view style = "") {
        lines.push_back({printable(text), style});
    };
    add(fmt::format("halod - up {}, {}, {}{}", span(now - status.started),
                    counted(status.processes.size(), "process"), counted(status.sections.size(), "section"),
                    status.partial ? " (only yours; use sudo)" : ""),
        style::bold);
    for (const ProgramGain& gain : std::span(status.gains).first(std::min(status.gains.size(), most_gains))) {
        const std::string outlook = outlook_text(gain);
        add(fmt::format("   Gain: {} {}{}{}", file_name(gain.exe), gain_text(gain),
                        outlook.empty() ? "" : "; ", outlook),
            gain.speedup > 1 ? style::green : "");
    }
    add(fmt::format(" Budget: CPU {:.1f}% of {:g}%, memory {} of {}", status.cpu_percent,
                    100 * status.budget_cpu, byte_size(status.memory), byte_size(status.budget_memory)));
    add(" Ledger: " + ledger(status));
    if (status.paused || status.backing_off)
        add("Waiting: " + (status.paused ? "paused until `haloctl resume`" : *status.backing_off),
            style::yellow);
    if (status.store_trouble)
        add("  Store: " + *status.store_trouble, style::red);
    if (status.fleet && status.fleet->trouble)
        add("  Fleet: " + fleet_text(*status.fleet), style::yellow);

    std::size_t trials = 0;
    for (const SectionStatus& section : status.sections)
        if (section.trial && ++trials <= most_trials)
            add(fmt::format("Trial: {} {}", section.id.substr(0, 8), trial_text(*section.trial)));
    if (trials == 0 || trials > most_trials)
        add(trials == 0 ? "Trial: none" : fmt::format("Trial: and {} more", trials - most_trials));
    return lines;
}

} // namespace

void TopView::press(int key) {
    const std::size_t count = order_keys.size();
    if (key == 'R')
        reversed = !reversed;
    else if (key == '<' || key == '>')
        order = static_cast<Order>((static_cast<std::size_t>(order) + (key == '>' ? 1 : count - 1)) % count);
    else if (const auto* found = std::ranges::find(order_keys, key); found != order_keys.end())
        order = static_cast<Order>(found - order_keys.begin());
}

std::vector<Line> TopView::lines(const Status& status, std::time_t now, std::size_t height) {
    std::vector<Line> lines = summary(status, now);
    lines.push_back(
        {fmt::format("By {}{}. Sort: P CPU, N PID, S speed-up, T trials, A name, R reverse; q quits",
                     order_names[static_cast<std::size_t>(order)], reversed ? ", reversed" : ""),
         style::dim});

    // Each list has a blank line, a heading, and half of the rest unless the other needs less.
    const std::size_t room = height - std::min(height, lines.size() + 4);
    const std::size_t sections =
        std::min(status.sections.size(), room - std::min(status.processes.size(), room / 2));
    const std::size_t processes = std::min(status.processes.size(), room - sections);
    scrolled = std::clamp<int>(
        scrolled, 0, std::max(status.sections.size() - sections, status.processes.size() - processes));
    for (const std::vector<Line>& list :
         {aligned(rows_of(status.sections, {"ID", "USER", "%CPU", "STATE", "SPEED-UP", "TRIALS", "SECTION"},
                          *this, sections),
                  "<<><>>"),
          aligned(rows_of(status.processes, {"PID", "USER", "%CPU", "STATE", "SPEED-UP", "PROGRAM"}, *this,
                          processes),
                  "><><>")}) {
        lines.emplace_back();
        lines.insert(lines.end(), list.begin(), list.end());
    }
    lines.resize(std::min(lines.size(), height));
    return lines;
}

} // namespace halo
