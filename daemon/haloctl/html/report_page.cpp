#include "haloctl/html/report_page.hpp"

#include "base/text.hpp"
#include "haloctl/html/html.hpp"
#include "haloctl/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace halo {
namespace {

using html::text;

constexpr char page[] = {
#embed "report.html" suffix(, 0)
};
constexpr char style_sheet[] = {
#embed "report.css" suffix(, 0)
};
constexpr char script[] = {
#embed "report.js" suffix(, 0)
};

constexpr std::size_t longest_name = 160;
constexpr std::size_t most_gain_tiles = 12;
constexpr std::size_t most_table_rows = 30;
constexpr double least_table_share = 0.005;

/// Indexed by Reach.
constexpr std::array reach_words{"Tuned by Halo", "Built with halo-cc, so within reach",
                                 "Within reach if rebuilt with halo-cc", "In libraries built without it",
                                 "Unknown"};

using Times = std::span<const double>;

double total(Times seconds) {
    return std::accumulate(seconds.begin(), seconds.end(), 0.0);
}

double percent(double part, double whole) {
    return whole > 0 ? 100 * part / whole : 0;
}

/// The share of all the kinds of Reach up to this one.
double percent_within(Times seconds, Reach reach) {
    return percent(total(seconds.first(static_cast<std::size_t>(reach) + 1)), total(seconds));
}

std::string name(const std::string& raw) {
    return text(shortened(raw, longest_name));
}

std::string title_of(const ProgramTime& program) {
    return program.exe.empty() ? "other processes" : name(file_name(program.exe));
}

std::string tile(std::string_view figure, std::string_view caption) {
    return fmt::format("<div><b>{}</b>{}</div>\n", figure, caption);
}

std::string gain_tiles(const Status& status) {
    std::string out;
    for (const ProgramGain& gain :
         std::span(status.gains).first(std::min(status.gains.size(), most_gain_tiles)))
        out += tile(gain_text(gain),
                    fmt::format("{}<small>{}</small>", name(file_name(gain.exe)), text(outlook_text(gain))));
    return out;
}

std::string tiles(const Status& status, Times machine) {
    const double cost = status.cpu_seconds + status.lost_seconds;
    return tile(fmt::format("{:+.1f} s", status.saved_seconds - cost),
                fmt::format("of CPU saved, net of {:.1f} s paid", cost)) +
           tile(
               fmt::format("{} of {}",
                           std::ranges::count_if(
                               status.sections, [](const auto& each) { return !each.configuration.empty(); }),
                           status.sections.size()),
               "sections have a winner") +
           tile(fmt::format("{:.0f}%", percent_within(machine, Reach::Reachable)),
                "of the time is within reach now") +
           tile(fmt::format("{:.0f}%", percent_within(machine, Reach::Rebuild)),
                "if programs are rebuilt with halo-cc");
}

std::string bar(Times seconds) {
    std::string out = R"(<div class="bar">)";
    for (std::size_t reach = 0; reach < seconds.size(); ++reach)
        if (seconds[reach] > 0)
            out +=
                fmt::format(R"(<i class="{0}" style="width:{1:.2f}%" title="{2}: {1:.0f}%"></i>)",
                            reach_names[reach], percent(seconds[reach], total(seconds)), reach_words[reach]);
    return out + "</div>";
}

std::string legend(Times seconds) {
    std::string out;
    for (std::size_t reach = 0; reach < seconds.size(); ++reach)
        out += fmt::format(R"(<span><i class="{}"></i>{}: {:.0f}%</span>)", reach_names[reach],
                           reach_words[reach], percent(seconds[reach], total(seconds)));
    return out;
}

std::string reason_for(const ProgramTime& program, const Status& status) {
    if (program.exe.empty())
        return "too brief or too light to be named";
    for (const auto* list : {&status.processes, &status.ended})
        for (const ProcessStatus& process : *list)
            if (process.exe == program.exe && process.uid == program.uid && process.reason)
                return *process.reason;
    return "";
}

std::string program_rows(const Report& report, Times machine) {
    std::string out;
    std::size_t rows = 0;
    for (const ProgramTime& program : report.programs) {
        if (rows == most_table_rows || total(program.seconds) < least_table_share * total(machine))
            continue;
        ++rows;
        out += fmt::format(
            R"(<tr><td><span title="{}">{}</span><small>{}</small><td>{}<td class="n">{}<td class="n">{:.1f} s)"
            R"(<td class="n">{:.0f}%<td>{}<td class="n">{:.0f}%<td class="n">{:.0f}%)"
            "\n",
            name(program.exe), title_of(program), name(reason_for(program, report.status)),
            program.exe.empty() ? "" : name(user_name(program.uid)), program.processes,
            total(program.seconds), percent(total(program.seconds), total(machine)), bar(program.seconds),
            percent_within(program.seconds, Reach::Reachable),
            percent_within(program.seconds, Reach::Rebuild));
    }
    if (report.programs.size() > rows)
        out += fmt::format(R"(<tr><td colspan="8"><small>and {} more, which the flame graph has</small>)",
                           report.programs.size() - rows);
    return out;
}

std::string box(std::string_view style, const std::string& label, double seconds, double of,
                const std::string& below) {
    return fmt::format(R"(<div style="width:{:.3f}%"><p class="{}" data-s="{:.2f}">{}</p>{}</div>)",
                       percent(seconds, of), style, seconds, label,
                       below.empty() ? "" : R"(<div class="calls">)" + below + "</div>");
}

/// A box often has room for only the start of a name.
std::string function_label(const std::string& function) {
    constexpr std::string_view noise = "(anonymous namespace)::";
    return name(function.substr(function.starts_with(noise) ? noise.size() : 0));
}

std::string flame_graph(const std::vector<ProgramTime>& programs, Times machine) {
    std::vector<std::string> symbols;
    for (const ProgramTime& program : programs)
        for (const Flame& flame : program.flames)
            symbols.push_back(flame.name);
    const std::vector<std::string> all_names = guarded_short_names(std::move(symbols));

    std::string out;
    for (auto names = all_names.begin(); const ProgramTime& program : programs) {
        const std::vector<Flame>& flames = program.flames;
        std::vector<int> order(flames.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(
            order, {}, [&](int index) { return std::pair(-flames[index].parent, -flames[index].seconds); });
        // Callees come after their callers, so in this order each box is whole before it is needed.
        std::vector<std::string> below(flames.size() + 1);
        for (const int index : order) {
            const Flame& flame = flames[index];
            below.at(flame.parent + 1) +=
                box(reach_names[static_cast<std::size_t>(flame.reach)], function_label(names[index]),
                    flame.seconds, flame.parent < 0 ? total(program.seconds) : flames[flame.parent].seconds,
                    below[index + 1]);
        }
        names += std::ssize(flames);
        out +=
            box("program", title_of(program), total(program.seconds), total(machine), below.front()) + '\n';
    }
    return box("program", "all", total(machine), total(machine), out);
}

std::string ledger_chart(const std::vector<LedgerEntry>& ledger) {
    const double start = ledger.front().time;
    const double length = ledger.back().time - start;
    html::Chart chart{.width = 1100,
                      .height = 230,
                      .title = "CPU saved and spent",
                      .unit = " s",
                      .curves = {{"saved"}, {"spent"}, {"lost"}, {"net"}}};
    for (const auto& [time, saved, spent, lost] : ledger)
        for (std::size_t curve = 0; const double value : {saved, spent, lost, saved - spent - lost})
            chart.curves[curve++].points.push_back({time - start, value});
    for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0})
        chart.ticks.push_back(
            {share * length, local_time(start + share * length, length > 86'400 ? "%b %d" : "%T")});
    return svg(chart);
}

/// A search takes seconds and its audits go on for days, so time is on a logarithmic scale.
std::string speed_chart(const std::vector<TrialRecord>& trials, double now) {
    const auto x = [&](double time) {
        return std::log(std::max(time - trials.front().time, 0.0) + 2) - std::log(1.5);
    };
    html::Chart chart{.width = 360, .height = 170, .title = "Speed against time", .unit = "x", .baseline = 1};
    for (const auto& [seconds, label] : {std::pair{0, "0"},
                                         {10, "10 s"},
                                         {60, "1 min"},
                                         {600, "10 min"},
                                         {3600, "1 h"},
                                         {86'400, "1 d"},
                                         {2'592'000, "30 d"}})
        chart.ticks.push_back({x(trials.front().time + seconds), label});
    std::vector<html::Point> steps{{0, trials.front().outcome == "won"
                                           ? trials.front().speedup / trials.front().race.ratio
                                           : trials.front().speedup}};
    for (const TrialRecord& trial : trials) {
        steps.insert(steps.end(), {{x(trial.time), steps.back().y}, {x(trial.time), trial.speedup}});
        const bool is_audit = trial.race.purpose == "audit";
        const double speed = trial.speedup * (is_audit || trial.outcome == "won" ? 1 : trial.race.ratio);
        chart.dots.push_back(
            {is_audit                 ? "audit"
             : trial.outcome == "won" ? "won"
                                      : "beaten",
             {x(trial.time), speed},
             fmt::format("{:.2f}x: {}", speed, is_audit ? "audit" : shortened(trial.race.challenger, 60))});
    }
    steps.push_back({x(now), steps.back().y});
    chart.curves = {{"saved", std::move(steps)}};
    return svg(chart);
}

std::string section_cards(const Report& report, double now) {
    const std::vector<SectionStatus>& sections = report.status.sections;
    std::string out;
    for (const auto& [id, trials] : report.timelines) {
        const auto section = std::ranges::find(sections, id, &SectionStatus::id);
        if (section == sections.end())
            continue;
        out += fmt::format(
            "<article><h3><span title=\"{0}\">{0}</span><b>{1:.2f}x</b></h3><small>{2} in {3}: {4}, "
            "{5}, {6:.0f}% of a core</small>{7}<small>{8}</small></article>\n",
            name(section->root), section->speedup, name(id.substr(0, 8)), name(file_name(section->exe)),
            name(section->state), counted(section->trials, "trial"), section->cpu_percent,
            trials.empty() ? "" : speed_chart(trials, now),
            name(section->reason.value_or(section->configuration)));
    }
    if (sections.size() > report.timelines.size())
        out += fmt::format("<p>and {} cooler ones, which <code>haloctl status</code> lists</p>",
                           sections.size() - report.timelines.size());
    return sections.empty() ? "<p>There is no section, so nothing has been tuned.</p>" : out;
}

} // namespace

std::string report_page(const Report& report, const std::string& host) {
    const Status& status = report.status;
    std::vector<LedgerEntry> ledger = report.ledger;
    ledger.resize(std::max<std::size_t>(ledger.size(), 1), {static_cast<double>(status.started)});
    const double now = ledger.back().time;
    std::vector<double> machine(reach_names.size());
    for (const ProgramTime& program : report.programs)
        std::ranges::transform(machine, program.seconds, machine.begin(), std::plus());

    return fmt::format(
        fmt::runtime(page), fmt::arg("style", style_sheet), fmt::arg("script", script),
        fmt::arg("host", text(host)), fmt::arg("date", text(date(static_cast<std::time_t>(now)))),
        fmt::arg("uptime", span(static_cast<std::int64_t>(now) - status.started)),
        fmt::arg("partial",
                 status.partial ? " Only your own programs are shown, but the ledger is the machine's." : ""),
        fmt::arg("tiles", gain_tiles(status) + tiles(status, machine)), fmt::arg("sampled", total(machine)),
        fmt::arg("window", span(std::lround(report.window))), fmt::arg("bar", bar(machine)),
        fmt::arg("legend", legend(machine)), fmt::arg("flames", flame_graph(report.programs, machine)),
        fmt::arg("programs", program_rows(report, machine)), fmt::arg("sections", section_cards(report, now)),
        fmt::arg("ledger", ledger_chart(ledger)), fmt::arg("saved", status.saved_seconds),
        fmt::arg("spent", status.cpu_seconds), fmt::arg("lost", status.lost_seconds));
}

} // namespace halo
