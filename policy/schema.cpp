#include "policy/schema.hpp"

#include "base/error.hpp"
#include "model/configuration_text.hpp"
#include "policy/fleet_url.hpp"
#include "policy/globs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

namespace halo {
namespace {

using Words = std::vector<std::string_view>;

// In the order of their enumerators.
const Words booleans{"false", "true"};
const Words modes{"tune", "observe", "off", "approved"};
const Words float_modes{"exact", "contract", "relaxed"};
const Words scopes{"auto", "sections", "image"};
const Words strategies{"adaptive",    "jit-once", "random", "genetic",
                       "elimination", "similar",  "voting", "counters"};

constexpr double mebibyte = 1 << 20;

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const unsigned char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (std::tolower(c) == b[i - 1] ? 0 : 1);
            diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
        }
    }
    return row.back();
}

const std::string& single(const Assignment& assignment) {
    if (assignment.is_list)
        throw Error("expected one value");
    return assignment.values.front();
}

template <typename Choice>
Choice choice(const Assignment& assignment, const Words& words) {
    const std::string& text = single(assignment);
    if (const auto found = std::ranges::find(words, text); found != words.end())
        return static_cast<Choice>(found - words.begin());
    const auto nearest = std::ranges::min(words, {}, [&](auto word) { return edit_distance(text, word); });
    if (edit_distance(text, nearest) > nearest.size() / 2)
        throw Error("\"{}\" is not one of {}", text, fmt::join(words, ", "));
    throw Error("\"{}\" is not one of {}; did you mean \"{}\"?", text, fmt::join(words, ", "), nearest);
}

struct Quantity {
    double number = NAN; ///< if there is none, which no range admits
    std::string unit;    ///< in lower case, without spaces
};

Quantity quantity(std::string_view text) {
    Quantity result;
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const char* const rest = std::from_chars(text.begin(), text.end(), result.number).ptr;
    for (const unsigned char c : std::string_view(rest, text.end()))
        if (c != ' ')
            result.unit += static_cast<char>(std::tolower(c));
    return result;
}

double percentage(const Assignment& assignment, double least, double most) {
    const auto [number, unit] = quantity(single(assignment));
    if (unit == "%" && number >= least && number <= most)
        return number / 100;
    throw Error("\"{}\" is not a percentage from {}% to {}%; write it like \"2.5%\"", single(assignment),
                least, most);
}

/// In seconds; 0 for "off".
double duration(const Assignment& assignment) {
    constexpr double day = 86'400;
    if (single(assignment) == "off")
        return 0;
    const auto [number, unit] = quantity(single(assignment));
    for (const auto& [name, seconds] : {std::pair("s", 1.0), {"min", 60}, {"h", 3600}, {"d", day}})
        if (unit == name && number * seconds >= 1 && number * seconds <= 365 * day)
            return number * seconds;
    throw Error("\"{}\" is not \"off\" or a time from 1s to 365d; write it like \"90s\", \"5min\" or \"2h\"",
                single(assignment));
}

double priority(const Assignment& assignment) {
    const auto [number, unit] = quantity(single(assignment));
    if (unit.empty() && number >= 0.001 && number <= 1000)
        return number;
    throw Error("\"{}\" is not a number from 0.001 to 1000", single(assignment));
}

unsigned threads(const Assignment& assignment) {
    const auto [number, unit] = quantity(single(assignment));
    if (unit.empty() && number >= 1 && number <= 256 && number == std::floor(number))
        return static_cast<unsigned>(number);
    throw Error("\"{}\" is not a whole number from 1 to 256", single(assignment));
}

std::uint64_t size(const Assignment& assignment) {
    const auto [number, unit] = quantity(single(assignment));
    double bytes = number;
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
        const bool named = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
        if (named && bytes >= 64 * mebibyte && bytes <= mebibyte * mebibyte)
            return static_cast<std::uint64_t>(bytes);
        bytes *= 1024;
    }
    throw Error("\"{}\" is not a size from 64M to 1T; write it like \"512M\" or \"1.5G\"",
                single(assignment));
}

std::vector<Configuration> configurations(const Assignment& assignment) {
    constexpr std::size_t most = 100;
    if (assignment.values.size() > most)
        throw Error("the list has more than {} configurations", most);
    std::vector<Configuration> list(assignment.values.size());
    std::ranges::transform(assignment.values, list.begin(), parse_configuration);
    return list;
}

std::vector<std::string> public_keys(const Assignment& assignment) {
    constexpr std::size_t most = 64;
    constexpr std::size_t digits = 64;
    if (assignment.values.size() > most)
        throw Error("the list has more than {} keys", most);
    std::vector<std::string> list = assignment.values;
    for (std::string& key : list) {
        std::ranges::transform(key, key.begin(), [](unsigned char c) { return std::tolower(c); });
        if (key.size() != digits || key.find_first_not_of("0123456789abcdef") != key.npos)
            throw Error("a key has {} hexadecimal digits; copy it from `haloctl status` on the compile host",
                        digits);
    }
    return list;
}

template <typename Choice>
std::string show(Choice value, const Words& words) {
    return std::string(words[static_cast<std::size_t>(value)]);
}

std::string show(const std::vector<std::string>& list) {
    return fmt::format("{}", fmt::join(list, ", "));
}

std::string show(const std::vector<Configuration>& list) {
    std::vector<std::string> texts(list.size());
    std::ranges::transform(list, texts.begin(), [](const Configuration& each) { return describe(each); });
    return show(texts);
}

struct Key {
    std::string_view table;
    std::string_view name;
    void (*set)(Settings&, const Assignment&);
    std::string (*get)(const Settings&);

    [[nodiscard]] bool belongs_in(Source source) const {
        const bool of_policy = table == "match" || table == "tune";
        return source != (of_policy ? Source::DaemonFile : Source::PolicyFile);
    }
};

const Key keys[] = {
    {"match", "exe", [](auto& s, auto& a) { s.match.exe = path_globs(a); },
     [](auto& s) { return show(s.match.exe); }},
    {"match", "unit", [](auto& s, auto& a) { s.match.unit = unit_globs(a); },
     [](auto& s) { return show(s.match.unit); }},
    {"match", "user", [](auto& s, auto& a) { s.match.user = user_globs(a); },
     [](auto& s) { return show(s.match.user); }},
    {"match", "container", [](auto& s, auto& a) { s.match.container = container_globs(a); },
     [](auto& s) { return show(s.match.container); }},
    {"match", "image", [](auto& s, auto& a) { s.match.image = container_globs(a); },
     [](auto& s) { return show(s.match.image); }},
    {"match", "cgroup", [](auto& s, auto& a) { s.match.cgroup = cgroup_globs(a); },
     [](auto& s) { return show(s.match.cgroup); }},
    {"tune", "mode", [](auto& s, auto& a) { s.tune.mode = choice<Mode>(a, modes); },
     [](auto& s) { return show(s.tune.mode, modes); }},
    {"tune", "priority", [](auto& s, auto& a) { s.tune.priority = priority(a); },
     [](auto& s) { return fmt::format("{:g}", s.tune.priority); }},
    {"tune", "max_slowdown", [](auto& s, auto& a) { s.tune.max_slowdown = percentage(a, 0.01, 100); },
     [](auto& s) { return fmt::format("{:g}%", s.tune.max_slowdown * 100); }},
    {"tune", "max_delayed", [](auto& s, auto& a) { s.tune.max_delayed = percentage(a, 0.01, 100); },
     [](auto& s) { return fmt::format("{:g}%", s.tune.max_delayed * 100); }},
    {"tune", "float", [](auto& s, auto& a) { s.tune.float_mode = choice<FloatMode>(a, float_modes); },
     [](auto& s) { return show(s.tune.float_mode, float_modes); }},
    {"tune", "scope", [](auto& s, auto& a) { s.tune.scope = choice<Scope>(a, scopes); },
     [](auto& s) { return show(s.tune.scope, scopes); }},
    {"tune", "specialize", [](auto& s, auto& a) { s.tune.specialize = choice<bool>(a, booleans); },
     [](auto& s) { return show(s.tune.specialize, booleans); }},
    {"tune", "experimental", [](auto& s, auto& a) { s.tune.experimental = choice<bool>(a, booleans); },
     [](auto& s) { return show(s.tune.experimental, booleans); }},
    {"tune", "exclude", [](auto& s, auto& a) { s.tune.exclude = function_globs(a); },
     [](auto& s) { return show(s.tune.exclude); }},
    {"tune", "strategy", [](auto& s, auto& a) { s.tune.strategy = choice<Strategy>(a, strategies); },
     [](auto& s) { return show(s.tune.strategy, strategies); }},
    {"tune", "first", [](auto& s, auto& a) { s.tune.first = configurations(a); },
     [](auto& s) { return show(s.tune.first); }},
    {"tune", "payback", [](auto& s, auto& a) { s.tune.payback_seconds = duration(a); },
     [](auto& s) {
         return s.tune.payback_seconds == 0 ? "off" : fmt::format("{:g}min", s.tune.payback_seconds / 60);
     }},
    {"tune", "threads", [](auto& s, auto& a) { s.tune.threads = threads(a); },
     [](auto& s) { return std::to_string(s.tune.threads); }},
    {"tune", "process_share", [](auto& s, auto& a) { s.tune.process_share = percentage(a, 0, 100); },
     [](auto& s) { return fmt::format("{:g}%", s.tune.process_share * 100); }},
    {"tune", "host_share", [](auto& s, auto& a) { s.tune.host_share = percentage(a, 0, 100); },
     [](auto& s) { return fmt::format("{:g}%", s.tune.host_share * 100); }},
    {"budget", "cpu", [](auto& s, auto& a) { s.budget.cpu = percentage(a, 0.01, 100'000); },
     [](auto& s) { return fmt::format("{:g}%", s.budget.cpu * 100); }},
    {"budget", "memory", [](auto& s, auto& a) { s.budget.memory = size(a); },
     [](auto& s) { return fmt::format("{:g}M", s.budget.memory / mebibyte); }},
    {"fleet", "url",
     [](auto& s, auto& a) {
         const FleetSettings place = fleet_at(a.unquoted.empty() ? single(a) : a.unquoted);
         s.fleet.url = place.url;
         s.fleet.server = place.server;
     },
     [](auto& s) { return s.fleet.server; }},
    {"fleet", "profiles", [](auto& s, auto& a) { s.fleet.profiles = choice<bool>(a, booleans); },
     [](auto& s) { return s.fleet.url.empty() ? "" : show(s.fleet.profiles, booleans); }},
    {"fleet", "compile", [](auto& s, auto& a) { s.fleet.compile = choice<bool>(a, booleans); },
     [](auto& s) { return s.fleet.url.empty() ? "" : show(s.fleet.compile, booleans); }},
    {"fleet", "compilers", [](auto& s, auto& a) { s.fleet.compilers = public_keys(a); },
     [](auto& s) { return show(s.fleet.compilers); }},
};

void assign(Settings& settings, const Assignment& assignment, Source source) {
    const bool bare_table = assignment.key.empty();
    const Key& key = *std::ranges::min_element(keys, {}, [&](const Key& candidate) {
        // The key counts double: a right key in the wrong table is the likelier slip.
        return edit_distance(assignment.table, candidate.table) +
               (bare_table ? 0 : 2 * edit_distance(assignment.key, candidate.name));
    });
    if (bare_table && key.table != assignment.table)
        throw Error("unknown table; did you mean [{}]?", key.table);
    if (!bare_table && (key.table != assignment.table || key.name != assignment.key))
        throw Error("unknown key; did you mean {}.{}?", key.table, key.name);
    if (!key.belongs_in(source))
        throw Error("[{}] belongs in {}", key.table,
                    source == Source::PolicyFile ? daemon_file
                                                 : fmt::format("a file in {}", policy_directory));
    if (!bare_table)
        key.set(settings, assignment);
}

} // namespace

Settings validate(const std::vector<Assignment>& assignments, Source source, Settings settings) {
    for (const Assignment& assignment : assignments) {
        try {
            assign(settings, assignment, source);
        } catch (const Error& error) {
            const auto& [origin, table, key, values, is_list, unquoted] = assignment;
            throw Error("{}: {}{}{}: {}", origin, table, table.empty() || key.empty() ? "" : ".", key,
                        error.what());
        }
    }
    return settings;
}

std::vector<std::pair<std::string, std::string>> describe(const Settings& settings, Source source) {
    std::vector<std::pair<std::string, std::string>> lines;
    for (const Key& key : keys)
        if (const std::string value = key.get(settings); key.belongs_in(source) && !value.empty())
            lines.emplace_back(fmt::format("{}.{}", key.table, key.name), value);
    return lines;
}

} // namespace halo
