#include "search/learn/prior.hpp"

#include "base/error.hpp"
#include "model/configuration_text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace halo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traits, dna, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prior::Program, name, family, traits, has_nests, speedups)

namespace {

/// An item on each line, so that a change can be read.
template <typename Items>
std::string lines_of(const Items& items) {
    std::vector<std::string> lines;
    lines.reserve(items.size());
    for (const auto& item : items)
        lines.push_back(nlohmann::json(item).dump());
    return fmt::format("[\n  {}]", fmt::join(lines, ",\n  "));
}

} // namespace

Prior Prior::parse(std::string_view text) try {
    const auto json = nlohmann::json::parse(text);
    Prior prior{.cpu = json.at("cpu"), .programs = json.at("programs"), .voters = json.at("voters")};
    for (const auto& configuration : json.at("configurations"))
        prior.configurations.push_back(parse_configuration(configuration.get<std::string>()));
    for (const Program& program : prior.programs)
        if (program.speedups.size() != prior.configurations.size())
            throw Error("the prior lacks measurements of {}", program.name);
    return prior;
} catch (const nlohmann::json::exception& error) {
    throw Error("the prior is unreadable: {}", error.what());
}

std::string Prior::text() const {
    std::vector<std::string> names(configurations.size());
    std::ranges::transform(configurations, names.begin(), describe);
    return fmt::format("{{\"cpu\": {},\n \"configurations\": {},\n \"programs\": {},\n \"voters\": {}}}\n",
                       nlohmann::json(cpu).dump(), lines_of(names), lines_of(programs), lines_of(voters));
}

std::vector<Precedent> Prior::precedents() const {
    std::vector<Precedent> all;
    for (const Program& program : programs) {
        Precedent& precedent = all.emplace_back(Precedent{.traits = program.traits});
        for (std::size_t index = 0; index < configurations.size(); ++index)
            precedent.findings.push_back({configurations[index], program.speedups[index]});
        std::ranges::sort(precedent.findings, std::greater(), [](const Finding& each) {
            return std::pair(each.speedup, -std::ssize(each.configuration));
        });
    }
    return all;
}

std::set<std::string> Prior::families() const {
    std::set<std::string> all;
    for (const Program& program : programs)
        all.insert(program.family);
    return all;
}

Prior Prior::without(const std::string& family) const {
    Prior rest = *this;
    std::erase_if(rest.programs, [&](const Program& each) { return each.family == family; });
    return rest;
}

} // namespace halo
