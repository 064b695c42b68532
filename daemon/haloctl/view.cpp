#include "haloctl/view.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <pwd.h>

#include <algorithm>
#include <filesystem>
#include <map>

namespace halo {
namespace {

constexpr std::string_view bold = "1";
constexpr std::string_view dim = "2";
constexpr std::string_view green = "32";
constexpr std::string_view yellow = "33";

struct Painter {
    bool colour;

    std::string operator()(std::string_view style, std::string_view text) const {
        return colour && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
    }
};

struct Row {
    std::vector<std::string> cells;
    std::string_view style;
    std::vector<std::string> notes = {};
};

/// `alignment` has '<' or '>' for each column but the last, which is free to be long.
std::string table(const std::vector<Row>& rows, std::string_view alignment, Painter paint) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows)
        for (std::size_t i = 0; i < widths.size(); ++i)
            widths[i] = std::max(widths[i], printable(row.cells[i]).size());

    std::string text;
    for (const Row& row : rows) {
        std::string line = "  ";
        for (std::size_t i = 0; i < widths.size(); ++i)
            line += alignment[i] == '<' ? fmt::format("{:<{}}  ", printable(row.cells[i]), widths[i])
                                        : fmt::format("{:>{}}  ", printable(row.cells[i]), widths[i]);
        text += paint(row.style, line + printable(row.cells.back())) + '\n';
        for (const std::string& note : row.notes)
            text += fmt::format("{:{}}{} {}\n", "", widths[0] + 4, &note == &row.notes.back() ? "└─" : "├─",
                                printable(note));
    }
    return text;
}

std::string user_name(uid_t uid) {
    const passwd* const account = getpwuid(uid);
    return account ? account->pw_name : std::to_string(uid);
}

std::string_view style_of(const std::string& state) {
    return state == "tuned" ? green : "";
}

template <typename Entry>
std::vector<Entry> hottest_first(std::vector<Entry> entries) {
    std::ranges::sort(entries, std::greater(), &Entry::cpu_percent);
    return entries;
}

std::string process_table(const std::vector<ProcessStatus>& processes, Painter paint) {
    std::vector<Row> rows{{{"PID", "USER", "CPU", "STATE", "PROGRAM"}, dim}};
    for (const ProcessStatus& process : hottest_first(processes)) {
        Row row{{std::to_string(process.pid), user_name(process.uid),
                 fmt::format("{:.0f}%", process.cpu_percent), process.state, process.exe},
                style_of(process.state)};
        if (process.policy)
            row.notes.push_back("policy: " + *process.policy);
        if (process.reason)
            row.notes.push_back(*process.reason);
        rows.push_back(row);
    }
    return table(rows, "><><", paint);
}

std::string section_table(const std::vector<SectionStatus>& sections, Painter paint) {
    std::vector<Row> rows{{{"ID", "CPU", "STATE", "SPEED-UP", "TRIALS", "ROOT"}, dim}};
    for (const SectionStatus& section : sections) {
        Row row{{section.id.substr(0, 8), fmt::format("{:.0f}%", section.cpu_percent), section.state,
                 fmt::format("{:.2f}x", section.speedup), std::to_string(section.trials), section.root},
                style_of(section.state)};
        if (section.functions > 1)
            row.cells.back() += fmt::format(" and {} more", section.functions - 1);
        if (!section.configuration.empty())
            row.notes.push_back("winner: " + section.configuration);
        if (section.reason)
            row.notes.push_back(*section.reason);
        rows.push_back(row);
    }
    return table(rows, "<><>>", paint);
}

std::string ledger(const Status& status) {
    return fmt::format("{:+.1f} s net ({:.1f} s saved, {:.1f} s spent, {:.1f} s lost in trials)",
                       status.saved_seconds - status.cpu_seconds - status.lost_seconds, status.saved_seconds,
                       status.cpu_seconds, status.lost_seconds);
}

} // namespace

std::string status_text(const Status& status, bool colour) {
    const Painter paint{colour};
    const std::string_view light = status.paused ? yellow : green;
    std::string text = fmt::format(
        "{} halod - run-time optimizer\n"
        "     Active: {}\n"
        "   Main PID: {}\n"
        "     Budget: {:g}% of one core\n"
        "        CPU: {}\n",
        paint(light, "●"), paint(light, status.paused ? "paused (`haloctl resume` goes on)" : "running"),
        status.pid, status.budget_cpu * 100, ledger(status));

    if (status.processes.empty())
        text += "\nNo process is hot.\n";
    else
        text += fmt::format("\n{}\n{}", paint(bold, "Processes"), process_table(status.processes, paint));

    std::map<std::pair<std::string, uid_t>, std::vector<SectionStatus>> by_program;
    for (const SectionStatus& section : hottest_first(status.sections))
        by_program[{section.exe, section.uid}].push_back(section);
    for (const auto& [program, sections] : by_program) {
        const std::string title =
            fmt::format("Sections of {} ({})", program.first, user_name(program.second));
        text += fmt::format("\n{}\n{}", paint(bold, printable(title)), section_table(sections, paint));
    }
    return text;
}

std::vector<std::string> summary_lines(const Status& status) {
    const auto name = [](const std::string& exe) { return std::filesystem::path(exe).filename().string(); };
    std::vector<std::string> lines;
    for (const SectionStatus& section : hottest_first(status.sections))
        lines.push_back(fmt::format("{}: {}: {:.2f}x, {} after {} trial{}{}", name(section.exe), section.root,
                                    section.speedup, section.state, section.trials,
                                    section.trials == 1 ? "" : "s",
                                    section.reason ? ": " + *section.reason : ""));
    std::vector<ProcessStatus> processes = status.processes;
    processes.insert(processes.end(), status.ended.begin(), status.ended.end());
    for (const ProcessStatus& process : processes) {
        const std::string line = name(process.exe) + ": " + process.reason.value_or("");
        const bool told = std::ranges::any_of(status.sections, [&](const SectionStatus& section) {
            return section.exe == process.exe && section.reason == process.reason;
        });
        if (process.reason && !told && std::ranges::find(lines, line) == lines.end())
            lines.push_back(line);
    }
    if (!status.sections.empty())
        lines.push_back("CPU: " + ledger(status));
    else if (lines.empty())
        lines.emplace_back(
            "nothing was tuned: Halo needs a program built with halo-cc, busy for some seconds");
    return lines;
}

} // namespace halo
