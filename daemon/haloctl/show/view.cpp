#include "haloctl/show/view.hpp"

#include "base/text.hpp"
#include "haloctl/text/table.hpp"
#include "haloctl/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace halo {
namespace {

constexpr std::size_t most_listed = 3;

std::string first_few(const auto& items) {
    const std::size_t count = std::min(items.size(), most_listed);
    return fmt::format("{}{}", fmt::join(items.begin(), std::next(items.begin(), count), ", "),
                       count < items.size() ? fmt::format(" and {} more", items.size() - count) : "");
}

template <typename Entry>
std::vector<Entry> hottest_first(std::vector<Entry> entries) {
    std::ranges::sort(entries, std::greater(), &Entry::cpu_percent);
    return entries;
}

/// The processes of a program of which the same is to be said.
struct Group {
    ProcessStatus hottest;
    double cpu_percent = 0;
    std::vector<pid_t> pids;
    std::set<std::string> units;
    std::set<std::string> containers;
};

std::vector<Group> groups_of(const std::vector<ProcessStatus>& processes) {
    const std::vector<ProcessStatus> sorted = hottest_first(processes);
    const auto likeness = [](const ProcessStatus& each) {
        return std::tie(each.exe, each.uid, each.state, each.reason, each.policy, each.container_image);
    };
    std::map<decltype(likeness(sorted.front())), std::size_t> places;
    std::vector<Group> groups;
    for (const ProcessStatus& process : sorted) {
        const auto [place, is_new] = places.try_emplace(likeness(process), groups.size());
        Group& group = is_new ? groups.emplace_back(Group{process}) : groups[place->second];
        group.cpu_percent += process.cpu_percent;
        group.pids.push_back(process.pid);
        if (process.container)
            group.containers.insert(*process.container);
        else if (process.unit)
            group.units.insert(*process.unit);
    }
    return hottest_first(groups);
}

Row row_of(const Group& group) {
    const ProcessStatus& process = group.hottest;
    Row row{{std::to_string(process.pid), user_name(process.uid), fmt::format("{:.0f}%", group.cpu_percent),
             process.state, process.exe},
            style_of(process.state)};
    if (group.pids.size() > 1)
        row.cells.back() += fmt::format(" ({} processes: {})", group.pids.size(), first_few(group.pids));
    if (!process.reason)
        row.cells.insert(row.cells.end() - 1, fmt::format("{:.2f}x", process.speedup));
    std::vector<std::string> facts;
    if (process.container)
        facts.push_back("container: " + first_few(group.containers));
    if (process.container_image != process.container)
        facts.push_back("image: " + process.container_image.value_or(""));
    if (!group.units.empty())
        facts.push_back("unit: " + first_few(group.units));
    if (process.policy)
        facts.push_back("policy: " + *process.policy);
    if (!facts.empty())
        row.notes.push_back(fmt::format("{}", fmt::join(facts, "; ")));
    if (process.reason)
        row.notes.push_back(*process.reason);
    return row;
}

Row row_of(const ProgramGain& gain) {
    Row row{{gain_text(gain), fmt::format("{:.1f} s", gain.saved_seconds),
             fmt::format("{:.1f} s", gain.spent_seconds), user_name(gain.uid),
             placed(gain.exe, gain.container_image)},
            gain.speedup > 1 ? style::green : ""};
    if (std::string outlook = outlook_text(gain); !outlook.empty())
        row.notes.push_back(std::move(outlook));
    return row;
}

std::vector<Row> section_rows(const std::vector<SectionStatus>& sections) {
    std::map<std::pair<std::string, uid_t>, std::vector<SectionStatus>> by_program;
    for (const SectionStatus& section : hottest_first(sections))
        by_program[{placed(section.exe, section.container_image), section.uid}].push_back(section);

    std::vector<Row> rows;
    for (const auto& [program, own] : by_program) {
        rows.push_back({{fmt::format("{} ({})", program.first, user_name(program.second))}, style::bold});
        for (const SectionStatus& section : own) {
            Row row{{section.id.substr(0, 8), fmt::format("{:.0f}%", section.cpu_percent), section.state,
                     fmt::format("{:.2f}x", section.speedup), std::to_string(section.trials), section.root},
                    style_of(section.state)};
            if (section.is_image && section.functions != 0)
                row.cells.back() += fmt::format(" ({})", counted(section.functions, "function"));
            else if (section.functions > 1)
                row.cells.back() += fmt::format(" and {} more", section.functions - 1);
            if (!section.libraries.empty())
                row.notes.push_back("with code of " + first_few(section.libraries));
            if (!section.configuration.empty())
                row.notes.push_back("winner: " + section.configuration);
            if (section.pinned)
                row.notes.push_back("pinned: " + *section.pinned);
            for (const std::string& banned : section.banned)
                row.notes.push_back("banned: " + banned);
            if (section.stalled)
                row.notes.emplace_back("stalled: it has made no progress for minutes");
            if (section.reason)
                row.notes.push_back(*section.reason);
            rows.push_back(row);
        }
    }
    return rows;
}

std::string daemon_text(const Status& status, std::time_t now, Painter paint) {
    const bool fleet_trouble = status.fleet && status.fleet->trouble;
    const bool is_held_up = status.paused || status.reverted || status.backing_off ||
                            !status.config_errors.empty() || status.store_trouble || fleet_trouble;
    std::string text =
        paint(is_held_up ? style::yellow : style::green, "●") + " halod - run-time optimizer\n";
    const auto line = [&](std::string_view label, const std::string& value, std::string_view style = "") {
        text += fmt::format("{:>11}: {}\n", label, paint(style, value));
    };
    line("Active", fmt::format("running since {}; {} ago", date(status.started), span(now - status.started)));
    if (status.paused)
        line("Paused", "no experiments until `haloctl resume`", style::yellow);
    if (status.reverted)
        line("Reverted", "what was reverted keeps its original code until `haloctl resume`", style::yellow);
    if (status.store_trouble)
        line("Store", *status.store_trouble, style::red);
    if (status.backing_off)
        line("Backing off", *status.backing_off, style::yellow);
    line("Main PID", std::to_string(status.pid));
    line("Memory", fmt::format("{} (budget: {})", byte_size(status.memory), byte_size(status.budget_memory)));
    line("CPU",
         fmt::format("{:.1f}% of one core (budget: {:g}%)", status.cpu_percent, status.budget_cpu * 100));
    line("Ledger", ledger(status));
    if (status.fleet)
        line("Fleet", fleet_text(*status.fleet),
             fleet_trouble || status.fleet->job_trouble ? style::yellow : "");
    if (status.fleet && status.fleet->key)
        line("Key", *status.fleet->key, "");
    if (!status.partial)
        line("Policies", status.policies.empty() ? "none, so nothing is tuned; see halo-policy(5)"
                                                 : first_few(status.policies));
    for (const std::string& error : status.config_errors)
        line("Refused", error, style::red);
    return text;
}

} // namespace

std::string quarantine_cause(const Quarantine& quarantine) {
    return fmt::format("died of {} on {} with new code for {} (section {}: {})", quarantine.signal,
                       date(quarantine.time), quarantine.root, quarantine.section.substr(0, 8),
                       quarantine.configuration);
}

std::string quarantine_remedy(const Quarantine& quarantine) {
    return "it keeps its original code until you run: haloctl forget " + shell_word(quarantine.exe);
}

std::string status_text(const Status& status, std::time_t now, bool colour) {
    const Painter paint{colour};
    std::string text = daemon_text(status, now, paint);
    const auto add = [&](std::string_view title, std::vector<std::string> columns, std::string_view alignment,
                         std::vector<Row> rows) {
        if (rows.empty())
            return;
        rows.insert(rows.begin(), {std::move(columns), style::dim});
        text += fmt::format("\n{}\n{}", paint(style::bold, title), table(rows, alignment, paint));
    };

    std::vector<Row> gains(status.gains.size());
    std::ranges::transform(status.gains, gains.begin(), [](const ProgramGain& gain) { return row_of(gain); });
    add("Programs", {"SPEED-UP", "SAVED", "SPENT", "USER", "PROGRAM"}, "<>><", gains);

    std::vector<Row> quarantined;
    quarantined.reserve(status.quarantined.size());
    for (const Quarantine& each : status.quarantined)
        quarantined.push_back(
            {{user_name(each.uid), each.exe}, style::red, {quarantine_cause(each), quarantine_remedy(each)}});
    add("Quarantined", {"USER", "PROGRAM"}, "<", quarantined);

    std::vector<Row> tuned;
    std::vector<Row> left_alone;
    for (const Group& group : groups_of(status.processes))
        (group.hottest.reason ? left_alone : tuned).push_back(row_of(group));
    add("Processes", {"PID", "USER", "CPU", "STATE", "SPEED-UP", "PROGRAM"}, "><><>", tuned);
    add("Sections", {"ID", "CPU", "STATE", "SPEED-UP", "TRIALS", "ROOT"}, "<><>>",
        section_rows(status.sections));
    add("Not tuned", {"PID", "USER", "CPU", "STATE", "PROGRAM"}, "><><", left_alone);

    if (status.processes.empty())
        text += status.partial ? "\nNo process of yours is hot.\n" : "\nNo process is hot.\n";
    if (status.partial)
        text += fmt::format("\n{}\n", paint(style::dim, "Other users' processes are not shown; use sudo."));
    return text;
}

std::vector<std::string> outcome_lines(const Status& status) {
    std::vector<std::string> lines;
    for (const ProgramGain& gain : status.gains)
        if (gain.low)
            lines.push_back(fmt::format("{}: {} as a whole", file_name(gain.exe), gain_text(gain)));
    for (const SectionStatus& section : hottest_first(status.sections))
        lines.push_back(fmt::format("{}: {}: {:.2f}x, {} after {}{}", file_name(section.exe), section.root,
                                    section.speedup, section.state, counted(section.trials, "trial"),
                                    section.reason ? ": " + *section.reason : ""));
    std::vector<ProcessStatus> processes = status.processes;
    processes.insert(processes.end(), status.ended.begin(), status.ended.end());
    for (const ProcessStatus& process : processes) {
        const std::string line = file_name(process.exe) + ": " + process.reason.value_or("");
        const bool told = std::ranges::any_of(status.sections, [&](const SectionStatus& section) {
            return section.exe == process.exe && section.reason == process.reason;
        });
        if (process.reason && !told && std::ranges::find(lines, line) == lines.end())
            lines.push_back(line);
    }
    for (const Quarantine& each : status.quarantined)
        lines.push_back(
            fmt::format("{}: {}; {}", file_name(each.exe), quarantine_cause(each), quarantine_remedy(each)));
    return lines;
}

std::vector<std::string> summary_lines(const Status& status) {
    std::vector<std::string> lines = outcome_lines(status);
    if (!status.sections.empty())
        lines.push_back("CPU: " + ledger(status));
    else if (lines.empty())
        lines.emplace_back(
            "nothing was tuned: Halo needs a program built with halo-cc, busy for some seconds");
    return lines;
}

} // namespace halo
