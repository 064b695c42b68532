#include "model/configuration_text.hpp"

#include "base/error.hpp"
#include "model/knob_table.hpp"
#include "model/pass_sequence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace halo {
namespace {

const Knob& knob_named(const std::string& name) {
    for (const KnobDefinition& definition : general_knobs())
        if (definition.knob.name == name)
            return definition.knob;
    for (unsigned loop = 0; loop < max_hot_loops; ++loop)
        for (const KnobDefinition& definition : loop_knobs())
            if (loop_knob(loop, definition.knob.name) == name)
                return definition.knob;
    throw Error("there is no knob \"{}\"; see halo-tuning(7)", name);
}

PassSequence parse_sequence(const std::string& text) {
    PassSequence sequence;
    std::istringstream names(text);
    for (std::string name; std::getline(names, name, ',');) {
        const auto pass = std::ranges::find(passes(), name, &Pass::name);
        if (pass == passes().end())
            throw Error("there is no pass \"{}\"; see halo-tuning(7)", name);
        sequence.push_back(pass - passes().begin());
    }
    if (sequence.size() > max_passes)
        throw Error("a sequence has at most {} passes", max_passes);
    return sequence;
}

} // namespace

std::string describe(const Configuration& configuration) {
    std::vector<std::string> words;
    for (const auto& [name, value] : with_sequence(configuration, {}))
        words.push_back(fmt::format("{}={}", name, value));
    std::vector<std::string_view> names;
    for (const unsigned pass : sequence_of(configuration))
        names.push_back(passes()[pass].name);
    if (!names.empty())
        words.push_back(fmt::format("passes={}", fmt::join(names, ",")));
    return words.empty() ? "defaults" : fmt::format("{}", fmt::join(words, " "));
}

Configuration parse_configuration(std::string_view text) {
    Configuration configuration;
    std::istringstream words{std::string(text)};
    for (std::string word; words >> word;) {
        if (word == "defaults")
            continue;
        const std::size_t equals = word.find('=');
        if (equals == word.npos)
            throw Error("\"{}\" has no value; write a configuration like \"hoist=1 lockstep=4\"", word);
        const std::string name = word.substr(0, equals);
        const std::string value = word.substr(equals + 1);
        if (name == "passes") {
            configuration = with_sequence(configuration, parse_sequence(value));
            continue;
        }
        const Knob& knob = knob_named(name);
        const auto known =
            std::ranges::find(knob.values, value, [](int each) { return std::to_string(each); });
        if (known == knob.values.end())
            throw Error("{} cannot be \"{}\"; use one of {}", name, value, fmt::join(knob.values, ", "));
        if (known != knob.values.begin())
            configuration[name] = *known;
    }
    return configuration;
}

} // namespace halo
