#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halo {

/// Parameters of the terminal's escape sequence.
namespace style {
inline constexpr std::string_view bold = "1";
inline constexpr std::string_view dim = "2";
inline constexpr std::string_view reverse = "7";
inline constexpr std::string_view red = "31";
inline constexpr std::string_view green = "32";
inline constexpr std::string_view yellow = "33";
} // namespace style

/// For the state of a process or a section.
std::string_view style_of(const std::string& state);

/// Makes text printable, and gives it a style if there is to be colour.
struct Painter {
    bool colour;

    std::string operator()(std::string_view style, std::string_view text) const;
};

struct Row {
    std::vector<std::string> cells; ///< a single one is a heading across the table
    std::string_view style;
    std::vector<std::string> notes = {};
};

struct Line {
    std::string text; ///< printable
    std::string_view style;
};

/// `alignment` has '<' or '>' for each column but the last, which is free to be long.
std::vector<Line> aligned(const std::vector<Row>& rows, std::string_view alignment);
std::string table(const std::vector<Row>& rows, std::string_view alignment, Painter paint);

} // namespace halo
