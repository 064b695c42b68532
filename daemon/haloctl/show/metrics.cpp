#include "haloctl/show/metrics.hpp"

#include "base/text.hpp"
#include "haloctl/text/json.hpp"
#include "haloctl/text/words.hpp"

#include <fmt/format.h>

#include <span>

namespace halo {
namespace {

constexpr std::size_t longest_label = 200;

using Labels = std::map<std::string, std::string>;

struct Series {
    double value;
    Labels labels = {};
};

struct Metric {
    std::string name;
    const char* help;
    std::vector<Series> series;

    [[nodiscard]] const char* type() const { return name.ends_with("_total") ? "counter" : "gauge"; }
};

std::vector<Series> one(auto value) {
    return {{static_cast<double>(value)}};
}

template <typename Entry>
std::vector<Series> by_state(const std::vector<Entry>& entries, std::initializer_list<const char*> states) {
    std::vector<Series> series;
    for (const char* state : states)
        series.push_back(
            {static_cast<double>(std::ranges::count(entries, state, &Entry::state)), {{"state", state}}});
    return series;
}

std::vector<Metric> metrics_of(const Status& status, bool names) {
    const auto label = [](const std::string& name) { return shortened(printable(name), longest_label); };
    // halod lists the hottest first.
    const auto by_section = [&](auto member, double unit = 1) {
        std::vector<Series> series;
        for (const SectionStatus& section :
             std::span(status.sections).first(std::min(status.sections.size(), most_labelled_sections))) {
            series.push_back({section.*member / unit, {{"section", section.id}}});
            if (names)
                series.back().labels.insert({{"exe", label(section.exe)}, {"root", label(section.root)}});
        }
        return series;
    };
    const auto by_program = [&](auto member) {
        std::vector<Series> series;
        for (const ProgramGain& gain :
             std::span(status.gains).first(std::min(status.gains.size(), most_labelled_sections))) {
            const std::optional<double> value = gain.*member;
            if (!value)
                continue;
            series.push_back({*value, {{"program", gain.id}}});
            if (names)
                series.back().labels.insert({{"exe", label(gain.exe)}, {"user", label(user_name(gain.uid))}});
            if (names && gain.container_image)
                series.back().labels.emplace("container_image", label(*gain.container_image));
        }
        return series;
    };
    std::vector<Metric> metrics{
        {"halo_program_speedup_ratio", "Speed of the whole program over that of its original code.",
         by_program(&ProgramGain::speedup)},
        {"halo_program_speedup_low_ratio", "The lower end of its 90% interval.",
         by_program(&ProgramGain::low)},
        {"halo_program_speedup_high_ratio", "The upper end.", by_program(&ProgramGain::high)},
        {"halo_program_saved_cpu_seconds", "CPU saved by its winners.",
         by_program(&ProgramGain::saved_seconds)},
        {"halo_program_spent_cpu_seconds", "CPU spent on it, and lost in its trials.",
         by_program(&ProgramGain::spent_seconds)},
        {"halo_program_payback_seconds", "Until it is likely to have earned that back.",
         by_program(&ProgramGain::payback_seconds)},
        {"halo_start_time_seconds", "When halod started.", one(status.started)},
        {"halo_paused", "Whether experiments are paused.", one(status.paused)},
        {"halo_backing_off", "Whether tuning waits for the budget or for pressure to fall.",
         one(status.backing_off.has_value())},
        {"halo_config_errors", "Configuration files that were refused.", one(status.config_errors.size())},
        {"halo_store_up", "Whether what is learned reaches the state directory.", one(!status.store_trouble)},
        {"halo_budget_cpu_cores", "The CPU budget.", one(status.budget_cpu)},
        {"halo_budget_memory_bytes", "The memory budget.", one(status.budget_memory)},
        {"halo_memory_bytes", "Resident memory of halod and its workers.", one(status.memory)},
        {"halo_spent_cpu_seconds_total", "CPU spent by halod and its workers.", one(status.cpu_seconds)},
        {"halo_lost_cpu_seconds_total", "CPU that programs lost in trials.", one(status.lost_seconds)},
        {"halo_saved_cpu_seconds", "CPU saved by winners; it falls while one is slower than the original.",
         one(status.saved_seconds)},
        {"halo_compiler_crashes_total", "Workers that crashed.", one(status.compiler_crashes)},
        {"halo_stalled_sections", "Sections whose work has made no progress for minutes.",
         one(std::ranges::count_if(status.sections, &SectionStatus::stalled))},
        {"halo_quarantined_programs", "Programs kept on their original code after a crash.",
         one(status.quarantined.size())},
        {"halo_processes", "Processes that are hot or hold new code.",
         by_state(status.processes,
                  {"untouched", "observed", "held-out", "profiling", "tuning", "tuned", "quarantined"})},
        {"halo_sections", "Sections.",
         by_state(status.sections, {"profiling", "tuning", "tuned", "original", "declined"})},
        {"halo_section_speedup_ratio", "Measured speed over that of the original code.",
         by_section(&SectionStatus::speedup)},
        {"halo_section_cpu_cores", "Recent use of CPU.", by_section(&SectionStatus::cpu_percent, 100)},
        {"halo_section_trials_total", "Finished trials.", by_section(&SectionStatus::trials)}};
    if (const auto& fleet = status.fleet) {
        metrics.push_back(
            {"halo_fleet_up", "Whether the fleet's database can be used.", one(!fleet->trouble)});
        metrics.push_back({"halo_fleet_queued_results", "Results yet to be sent.", one(fleet->queued)});
        metrics.push_back(
            {"halo_fleet_dropped_results_total", "Results dropped from a full queue.", one(fleet->dropped)});
        metrics.push_back(
            {"halo_fleet_sent_jobs_total", "Jobs that other hosts compiled.", one(fleet->jobs_sent)});
        metrics.push_back(
            {"halo_fleet_served_jobs_total", "Jobs compiled for other hosts.", one(fleet->jobs_served)});
    }
    std::erase_if(metrics, [](const Metric& metric) { return metric.series.empty(); });
    return metrics;
}

} // namespace

std::string metrics_text(const Status& status, bool names) {
    std::string text;
    for (const Metric& metric : metrics_of(status, names)) {
        text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric.name, metric.help, metric.type());
        for (const auto& [value, labels] : metric.series) {
            text += metric.name;
            // In printable text, fmt escapes just what Prometheus does: quotes and backslashes.
            for (char separator = '{'; const auto& [name, content] : labels)
                text += fmt::format("{}{}={:?}", std::exchange(separator, ','), name, content);
            text += fmt::format("{} {}\n", labels.empty() ? "" : "}", value);
        }
    }
    return text;
}

std::string metrics_json(const Status& status, bool names) {
    nlohmann::json all = nlohmann::json::array();
    for (const Metric& metric : metrics_of(status, names))
        for (const auto& [value, labels] : metric.series)
            all.push_back({{"name", metric.name}, {"labels", labels}, {"value", value}});
    return json_line({{"version", 1}, {"metrics", all}});
}

} // namespace halo
