#include "haloctl/html/html.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace halo::html {
namespace {

constexpr double left = 48;
constexpr double right = 28;
constexpr double top = 10;
constexpr double bottom = 22;

/// A round step that cuts a range into at most five.
double step_for(double range) {
    const double power = std::pow(10, std::floor(std::log10(range / 5)));
    for (const double factor : {1, 2, 5})
        if (range / (factor * power) <= 5)
            return factor * power;
    return 10 * power;
}

} // namespace

std::string text(std::string_view raw) {
    std::string escaped;
    for (const char c : printable(raw))
        if (std::string_view("<>&\"'").find(c) == std::string_view::npos)
            escaped += c;
        else
            escaped += fmt::format("&#{};", static_cast<int>(c));
    return escaped;
}

std::string svg(const Chart& chart) {
    double last = 1e-9;
    double low = 0;
    double high = chart.baseline + 0.1;
    const auto include = [&](Point point) {
        last = std::max(last, point.x);
        low = std::min(low, point.y);
        high = std::max(high, point.y);
    };
    for (const Curve& curve : chart.curves)
        std::ranges::for_each(curve.points, include);
    std::ranges::for_each(chart.dots, include, &Dot::at);
    const double step = step_for(high - low);
    const auto lowest = static_cast<int>(std::floor(low / step));
    const auto highest = static_cast<int>(std::ceil(high / step));
    const auto x = [&](double value) { return left + value / last * (chart.width - left - right); };
    const auto y = [&](double value) {
        return top + (highest - value / step) / (highest - lowest) * (chart.height - top - bottom);
    };
    const auto rule = [&](const char* style, double value) {
        return fmt::format(R"(<path class="{}" d="M{} {:.1f}H{:.1f}"/>)", style, left, y(value), x(last));
    };

    std::string out = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", chart.width,
                                  chart.height, text(chart.title));
    for (int line = lowest; line <= highest; ++line)
        out += rule("grid", line * step) + fmt::format(R"(<text class="y" x="{}" y="{:.1f}">{:g}{}</text>)",
                                                       left - 6, y(line * step) + 4, line * step, chart.unit);
    out += rule("baseline", chart.baseline);
    for (const Tick& tick : chart.ticks)
        if (tick.at <= last)
            out += fmt::format(R"(<text class="x" x="{:.1f}" y="{}">{}</text>)", x(tick.at), chart.height - 5,
                               text(tick.label));
    for (const Curve& curve : chart.curves) {
        out += fmt::format(R"(<polyline class="{}" points=")", curve.style);
        for (const Point& point : curve.points)
            out += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
        out += R"("/>)";
    }
    for (const Dot& dot : chart.dots)
        out += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="3"><title>{}</title></circle>)",
                           dot.style, x(dot.at.x), y(dot.at.y), text(dot.title));
    return out + "</svg>\n";
}

} // namespace halo::html
