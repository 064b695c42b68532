#include "policy/parse.hpp"

#include "base/error.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

namespace halo {
namespace {

std::string_view trim(std::string_view text, std::string_view padding = " \t") {
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
}

Assignment with_value(Assignment assignment, const toml::node& value) {
    const auto add = [&](const toml::node& item) {
        if (item.is_string())
            assignment.values.push_back(item.as_string()->get());
        else if (item.is_boolean())
            assignment.values.push_back(fmt::format("{}", item.as_boolean()->get()));
        else if (item.is_integer())
            assignment.values.push_back(fmt::format("{}", item.as_integer()->get()));
        else if (item.is_floating_point())
            assignment.values.push_back(fmt::format("{}", item.as_floating_point()->get()));
        else
            throw Error("{}: {}{}{}: expected a string, a number, a boolean or a list of those; "
                        "tables do not nest or repeat",
                        assignment.origin, assignment.table, assignment.table.empty() ? "" : ".",
                        assignment.key);
    };
    assignment.is_list = value.is_array();
    if (!assignment.is_list)
        add(value);
    else
        for (const toml::node& item : *value.as_array())
            add(item);
    return assignment;
}

/// toml++ limits the depth of brackets but not of dotted keys, and recurses on both.
toml::table parse_toml(std::string_view text, std::string_view name) {
    constexpr std::ptrdiff_t most_dots = 4096;
    if (std::ranges::count(text, '.') > most_dots)
        throw Error("{}: more than the limit of {} dots; split it, or use globs", name, most_dots);
    return toml::parse(text);
}

std::size_t start_of_line(std::string_view text, unsigned number) {
    std::size_t start = 0;
    for (std::size_t end = 0; number-- > 1 && (end = text.find('\n', start)) != text.npos;)
        start = end + 1;
    return start;
}

std::string_view line_of(std::string_view text, unsigned number) {
    text.remove_prefix(start_of_line(text, number));
    return trim(text.substr(0, std::min<std::size_t>(text.find('\n'), 60)), " \t\r");
}

/// In text that could not be read, there is no telling where a password starts or ends.
bool may_hold_password(std::string_view text) {
    return std::ranges::any_of(
        std::array{"://", "password", "fleet"},
        [whole = std::string(text)](auto sign) { return strcasestr(whole.c_str(), sign) != nullptr; });
}

} // namespace

std::vector<std::string> split_list(std::string_view text) {
    std::vector<std::string> items(1);
    int depth = 0;
    for (const char c : text) {
        // As in `operator<<` and `operator,`, where the sign is part of a name.
        const std::string_view before = items.back();
        const bool in_name =
            (c == ',' ? before : before.substr(0, before.find_last_not_of("<>=-") + 1)).ends_with("operator");
        if (c == '(' || c == '[' || (c == '<' && !in_name))
            ++depth;
        else if ((c == ')' || c == ']' || (c == '>' && !in_name)) && --depth < 0)
            return {std::string(text)}; // A wildcard stands for the opening bracket.
        if (c == ',' && depth == 0 && !in_name)
            items.emplace_back();
        else
            items.back() += c;
    }
    for (std::string& item : items)
        item = std::string(trim(item, " \t\"'"));
    std::erase(items, "");
    return items;
}

std::vector<Assignment> parse_document(std::string_view text, const std::string& name) {
    if (text.find('\0') != text.npos)
        throw Error("{}: not UTF-8 text; save it as UTF-8", name);
    toml::table document;
    try {
        document = parse_toml(text, name);
    } catch (const toml::parse_error& error) {
        const auto [line, column] = error.source().begin;
        // After its colon, the description quotes the text too.
        if (may_hold_password(text.substr(0, text.find('\n', start_of_line(text, line)))))
            throw Error(
                "{}:{}: not valid TOML at column {}: {}; look for missing quotes, odd spaces or line ends, "
                "and repeated keys (the text may hold a password, so it is not shown)",
                name, line, column, error.description().substr(0, error.description().find(':')));
        throw Error("{}:{}: not valid TOML at '{}': {}", name, line, line_of(text, line),
                    error.description());
    }

    std::multimap<unsigned, Assignment> by_line;
    const auto add = [&](std::string_view table, std::string_view key, const toml::node& node) {
        const unsigned line = node.source().begin.line;
        const Assignment place{
            .origin = fmt::format("{}:{}", name, line), .table = std::string(table), .key = std::string(key)};
        by_line.emplace(line, key.empty() && !table.empty() ? place : with_value(place, node));
    };
    for (const auto& [outer, node] : document) {
        if (!node.is_table())
            add("", outer, node);
        else if (node.as_table()->empty())
            add(outer, "", node);
        else
            for (const auto& [inner, value] : *node.as_table())
                add(outer, inner.empty() ? "\"\"" : inner.str(), value);
    }

    std::vector<Assignment> assignments;
    assignments.reserve(by_line.size());
    for (auto& [line, assignment] : by_line)
        assignments.push_back(std::move(assignment));
    return assignments;
}

Assignment parse_override(std::string_view text) {
    const std::size_t equals = text.find('=');
    const std::string_view name = trim(text.substr(0, equals));
    if (equals == text.npos || name.empty() || name.ends_with('.') || name.find(':') != name.npos)
        throw Error("--set {}: expected TABLE.KEY=VALUE, such as tune.max_slowdown=5%",
                    may_hold_password(text) ? "..." : text);
    const std::size_t dot = name.find('.');
    Assignment assignment{.origin = "--set",
                          .table = std::string(dot == name.npos ? "" : name.substr(0, dot)),
                          .key = std::string(name.substr(dot + 1))};

    std::string_view value = trim(text.substr(equals + 1));
    try {
        return with_value(assignment, *parse_toml(fmt::format("value = {}", value), "--set").get("value"));
    } catch (const toml::parse_error&) {
        const bool bracketed = value.starts_with('[') && value.ends_with(']');
        assignment.values = split_list(bracketed ? value.substr(1, value.size() - 2) : value);
        assignment.unquoted = value;
        assignment.is_list = bracketed || assignment.values.size() != 1;
        return assignment;
    }
}

} // namespace halo
