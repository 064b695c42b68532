#include "report.h"

#include "catalog.h"
#include "statistics.h"
#include "warmup.h"

#include <fmt/format.h>
#include <functional>

namespace halo::bench {

namespace {

using Row = std::vector<std::string>;

/// Closer to 1 than this, a ratio counts as a tie.
constexpr double loss_below = 0.98;

/// The first row is the heading. A table with no other is left out, title and all.
std::string table(const std::string& title, const std::vector<Row>& rows) {
    if (rows.size() < 2)
        return "";
    std::vector<size_t> widths(rows.front().size(), 3);
    for (const auto& row : rows)
        for (size_t i = 0; i < row.size(); i++)
            widths[i] = std::max(widths[i], row[i].size());

    std::string text = fmt::format("## {}\n\n", title);
    for (const auto& row : rows) {
        text += fmt::format("| {:<{}} |", row[0], widths[0]);
        for (size_t i = 1; i < row.size(); i++)
            text += fmt::format(" {:>{}} |", row[i], widths[i]);
        text += '\n';
        if (&row == &rows.front()) {
            for (size_t i = 0; i < row.size(); i++)
                text += fmt::format("| {:->{}} ", i == 0 ? "" : ":", widths[i]);
            text += "|\n";
        }
    }
    return text + '\n';
}

std::string ratio_cell(std::optional<double> ratio) {
    return ratio ? fmt::format("{:.2f}", *ratio) : "-";
}

std::string seconds_cell(std::optional<double> seconds) {
    return seconds ? fmt::format("{:.1f} s", *seconds) : "-";
}

struct Comparison {
    std::string peer;
    std::string over = "o2";

    std::string heading() const { return over == "o2" ? peer : peer + " / " + over; }

    std::string cell(const ProgramResult& result) const {
        const bool failed = result.peers.contains(peer) && !result.peers.at(peer).error.empty();
        return failed ? "FAILED" : ratio_cell(result.speedup(peer, over));
    }

    /// Says so when it covers fewer than all of the programs.
    std::string mean_cell(const Results& results) const {
        std::vector<double> ratios;
        for (const auto& result : results)
            if (auto ratio = result.speedup(peer, over))
                ratios.push_back(*ratio);
        if (ratios.empty())
            return "-";
        const std::string mean = ratio_cell(geometric_mean(ratios));
        return ratios.size() == results.size()
                   ? mean
                   : fmt::format("{} ({} of {})", mean, ratios.size(), results.size());
    }
};

std::vector<Comparison> comparisons(const Results& results) {
    auto entered = [&](const std::string& peer) {
        return std::ranges::any_of(results, [&](const auto& result) { return result.peers.contains(peer); });
    };
    std::vector<Comparison> found;
    for (const auto& peer : all_peers())
        if (peer.name != "o2" && entered(peer.name))
            found.push_back({peer.name});
    for (const char* rival : {"aot", "baseline"})
        if (entered("halo") && entered(rival))
            found.push_back({"halo", rival});
    return found;
}

std::string lap_cell(const ProgramResult& result) {
    const PeerResult* o2 = result.finisher("o2");
    return o2 ? fmt::format("{:.0f} ms", o2->lap_seconds * 1000) : "-";
}

std::string speed_table(const Results& results) {
    const auto columns = comparisons(results);
    std::vector<Row> rows;
    auto add_row = [&](Row row, const std::function<std::string(const Comparison&)>& cell) {
        for (const auto& column : columns)
            row.push_back(cell(column));
        rows.push_back(std::move(row));
    };

    add_row({"Program", "o2 lap"}, &Comparison::heading);
    std::map<std::string, Results> groups;
    for (const auto& result : results) {
        add_row({result.name, lap_cell(result)}, [&](const auto& column) { return column.cell(result); });
        groups[result.group].push_back(result);
    }
    for (const auto& group : groups)
        if (groups.size() > 1)
            add_row({"Geometric mean, " + group.first, ""},
                    [&](const auto& column) { return column.mean_cell(group.second); });
    add_row({"**Geometric mean**", ""}, [&](const auto& column) { return column.mean_cell(results); });
    return table("Speed-up over clang -O2", rows);
}

std::string tuning_table(const Results& results) {
    std::vector<Row> rows = {{"Program", "Speed-up", "95% of gain", "Earned back", "Settled", "Halo's CPU",
                              "Reported", "CPU saved", "By the ledger", "Trials", "halod peak"}};
    for (const auto& result : results) {
        const PeerResult* halo = result.finisher("halo");
        if (!halo)
            continue;
        const Warmup& warmup = halo->warmup;
        double saved = 0;
        for (const Interval& interval : warmup.intervals)
            saved += interval.reference_seconds - interval.seconds;
        rows.push_back({result.name, ratio_cell(halo->speedup), seconds_cell(seconds_to_gain(*halo)),
                        seconds_cell(seconds_to_earn_back(*halo)),
                        warmup.settled ? seconds_cell(warmup.intervals.back().end) : "no",
                        seconds_cell(warmup.halo_cpu_seconds), ratio_cell(warmup.reported_speedup),
                        seconds_cell(saved), seconds_cell(warmup.ledger_seconds),
                        std::to_string(warmup.trials), fmt::format("{:.0f} MB", warmup.peak_megabytes)});
    }
    return table("Tuning", rows);
}

std::string build_table(const Results& results) {
    std::vector<Row> rows = {
        {"Program", "clang CPU", "halo-cc CPU", "CPU ratio", "clang file", "halo-cc file", "Size ratio"}};
    std::vector<double> times;
    std::vector<double> sizes;
    for (const auto& result : results) {
        auto halo_peer = std::ranges::find_if(all_peers(), [&](const Peer& peer) {
            return peer.toolchain == Toolchain::Halo && result.peers.contains(peer.name);
        });
        if (halo_peer == all_peers().end())
            continue;
        const PeerResult& clang = result.peers.at("o2");
        const PeerResult& halo = result.peers.at(halo_peer->name);
        if (clang.file_bytes == 0 || halo.file_bytes == 0)
            continue;
        times.push_back(halo.build_cpu_seconds / clang.build_cpu_seconds);
        sizes.push_back(static_cast<double>(halo.file_bytes) / clang.file_bytes);
        rows.push_back({result.name, fmt::format("{:.2f} s", clang.build_cpu_seconds),
                        fmt::format("{:.2f} s", halo.build_cpu_seconds), ratio_cell(times.back()),
                        fmt::format("{} kB", clang.file_bytes / 1000),
                        fmt::format("{} kB", halo.file_bytes / 1000), ratio_cell(sizes.back())});
    }
    if (!times.empty())
        rows.push_back({"**Geometric mean**", "", "", ratio_cell(geometric_mean(times)), "", "",
                        ratio_cell(geometric_mean(sizes))});
    return table("Builds", rows);
}

std::string loss_list(const Results& results) {
    std::string list;
    bool compared = false;
    for (const auto& result : results) {
        for (const auto& [peer, over] :
             {Comparison{"dormant"}, {"halo"}, {"halo", "aot"}, {"halo", "gcc"}, {"halo", "jit-once"}}) {
            const auto ratio = result.speedup(peer, over);
            compared |= ratio.has_value();
            if (ratio && *ratio < loss_below)
                list +=
                    fmt::format("- {}: {} runs at {:.2f} of {}'s speed\n", result.name, peer, *ratio, over);
        }
    }
    if (!compared)
        return "";
    return fmt::format("## Losses (below {})\n\n{}\n", loss_below, list.empty() ? "None.\n" : list);
}

std::string failure_lines(const ProgramResult& result) {
    std::string lines;
    for (const auto& [name, peer] : result.peers)
        if (!peer.error.empty())
            lines += fmt::format("- {}, {}: {}\n", result.name, name, peer.error);
    return lines;
}

} // namespace

std::string progress_row(const ProgramResult& result) {
    std::string row = fmt::format("{:<13} o2 {:>6}", result.name, lap_cell(result));
    for (const auto& column : comparisons({result}))
        row += fmt::format("   {} {:>5}", column.heading(), column.cell(result));
    return row + '\n' + failure_lines(result);
}

std::string markdown_report(const Results& results) {
    std::string failures;
    for (const auto& result : results)
        failures += failure_lines(result);
    return speed_table(results) + tuning_table(results) + loss_list(results) + build_table(results) +
           (failures.empty() ? "" : "## Failures\n\n" + failures);
}

} // namespace halo::bench
