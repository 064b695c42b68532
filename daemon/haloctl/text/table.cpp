#include "haloctl/text/table.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace halo {

std::string Painter::operator()(std::string_view style, std::string_view text) const {
    return colour && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, printable(text))
                                    : printable(text);
}

std::string_view style_of(const std::string& state) {
    return state == "tuned" ? style::green : state == "quarantined" ? style::red : "";
}

std::vector<Line> aligned(const std::vector<Row>& rows, std::string_view alignment) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows)
        for (std::size_t i = 0; i + 1 < row.cells.size(); ++i)
            widths[i] = std::max(widths[i], printable(row.cells[i]).size());

    std::vector<Line> lines;
    for (const Row& row : rows) {
        std::string line = "  ";
        for (std::size_t i = 0; i + 1 < row.cells.size(); ++i)
            line += alignment[i] == '<' ? fmt::format("{:<{}}  ", printable(row.cells[i]), widths[i])
                                        : fmt::format("{:>{}}  ", printable(row.cells[i]), widths[i]);
        lines.push_back({line + printable(row.cells.back()), row.style});
        for (const std::string& note : row.notes)
            lines.push_back({fmt::format("{:{}}{} {}", "", widths[0] + 4,
                                         &note == &row.notes.back() ? "└─" : "├─", printable(note))});
    }
    return lines;
}

std::string table(const std::vector<Row>& rows, std::string_view alignment, Painter paint) {
    std::string text;
    for (const Line& line : aligned(rows, alignment))
        text += paint(line.style, line.text) + '\n';
    return text;
}

} // namespace halo
