#pragma once

#include <string>
#include <vector>

/// The parts of which the report's page is made.
namespace halo::html {

/// Any bytes as text, for an element or a quoted attribute.
std::string text(std::string_view raw);

struct Point {
    double x = 0;
    double y = 0;
};

struct Tick {
    double at = 0;
    std::string label;
};

struct Curve {
    const char* style; ///< a class of report.css
    std::vector<Point> points;
};

struct Dot {
    const char* style;
    Point at;
    std::string title;
};

struct Chart {
    double width = 0;
    double height = 0;
    std::string title;
    const char* unit = "";   ///< of y
    double baseline = 0;     ///< a y that is always shown, and marked
    std::vector<Tick> ticks; ///< of x, which runs from 0 to the greatest of the curves
    std::vector<Curve> curves;
    std::vector<Dot> dots;
};

std::string svg(const Chart& chart);

} // namespace halo::html
