#include "plot.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace halo::bench {

namespace {

constexpr int columns = 4;
constexpr int legend_height = 34;
constexpr int cell_width = 240;
constexpr int cell_height = 150;
constexpr int plot_width = 185;
constexpr int plot_height = 100;

struct Series {
    const char* peer;
    const char* colour;
    const char* dashes;
};

// Okabe and Ito's colours, which stay apart for colour-blind readers. Later series are drawn on top.
constexpr Series all_series[] = {{"o2", "#999999", "none"},
                                 {"aot", "#d55e00", "5 3"},
                                 {"jit-once", "#009e73", "none"},
                                 {"halo", "#0072b2", "none"}};

std::string text(double x, double y, const char* anchor, const std::string& content) {
    return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, content);
}

std::string line(const Series& series, const std::string& points) {
    return fmt::format(
        "<polyline fill='none' stroke-width='1.4' stroke='{}' stroke-dasharray='{}' points='{}'/>\n",
        series.colour, series.dashes, points);
}

std::string legend() {
    std::string svg = text(12, 20, "start", "Speed-up over clang -O2, against seconds under load");
    int x = 480;
    for (const auto& series : all_series) {
        svg += line(series, fmt::format("{},16 {},16", x, x + 24)) + text(x + 30, 20, "start", series.peer);
        x += 110;
    }
    return svg;
}

std::string panel(const ProgramResult& result) {
    double duration = 1;
    double top = 1;
    for (const auto& series : all_series) {
        if (const PeerResult* peer = result.finisher(series.peer)) {
            top = std::max(top, peer->speedup);
            for (const auto& interval : peer->warmup.intervals) {
                duration = std::max(duration, interval.end);
                top = std::max(top, interval.speedup());
            }
        }
    }
    top = std::ceil(top * 2.1) / 2;
    auto y = [&](double speedup) { return plot_height * (1 - speedup / top); };
    auto point = [&](double time, double speedup) {
        return fmt::format("{:.1f},{:.1f} ", plot_width * time / duration, y(speedup));
    };

    std::string svg =
        fmt::format("<path d='M0 0V{}H{}' fill='none' stroke='#444'/>\n", plot_height, plot_width);
    svg += text(0, -8, "start", fmt::format("{} {:.2f}×", result.name, *result.speedup("halo")));
    svg += text(-5, 4, "end", fmt::format("{:g}", top)) + text(-5, plot_height + 4, "end", "0");
    if (top < 8)
        svg += text(-5, y(1) + 4, "end", "1");
    svg += text(plot_width, plot_height + 14, "end", fmt::format("{:.0f} s", duration));
    for (const auto& series : all_series) {
        const PeerResult* peer = result.finisher(series.peer);
        if (!peer)
            continue;
        std::string points;
        for (const auto& interval : peer->warmup.intervals)
            points += point(interval.end, interval.speedup());
        svg +=
            line(series, points.empty() ? point(0, peer->speedup) + point(duration, peer->speedup) : points);
    }
    return svg;
}

} // namespace

std::string svg_plot(const Results& results) {
    std::string panels;
    int count = 0;
    for (const auto& result : results) {
        if (!result.speedup("halo"))
            continue;
        const int column = count % columns;
        const int row = count / columns;
        panels += fmt::format("<g transform='translate({} {})'>\n{}</g>\n", column * cell_width + 40,
                              legend_height + row * cell_height + 24, panel(result));
        count++;
    }
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='12'>\n"
        "<rect width='{0}' height='{1}' fill='white'/>\n{2}{3}</svg>\n",
        columns * cell_width, legend_height + (count + columns - 1) / columns * cell_height, legend(),
        panels);
}

} // namespace halo::bench
