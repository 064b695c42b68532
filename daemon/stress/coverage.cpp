#include "stress/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace halo::stress {
namespace {

/// A pass has run once it has run at any place in a sequence.
std::string covered_as(const Knob& knob) {
    return knob.name.starts_with("pass.") ? "pass" : knob.name;
}

} // namespace

void Coverage::offer(const KnobSpace& space) {
    for (const Knob& knob : space)
        for (const int value : knob.values)
            offered_.emplace(covered_as(knob), value);
}

void Coverage::note_run(const KnobSpace& space, const Configuration& configuration) {
    for (const Knob& knob : space)
        if (const auto set = configuration.find(knob.name);
            knob.parent.empty() || configuration.contains(knob.parent))
            run_.emplace(covered_as(knob), set == configuration.end() ? knob.values.front() : set->second);
}

std::vector<int> Coverage::missing(const Knob& knob) const {
    std::vector<int> values = knob.values;
    std::erase_if(values, [&](int value) { return run_.contains({covered_as(knob), value}); });
    return values;
}

bool Coverage::covers(const KnobSpace& space) const {
    return std::ranges::all_of(space, [&](const Knob& knob) { return missing(knob).empty(); });
}

Configuration Coverage::draw(const KnobSpace& space, Random& random) const {
    Configuration configuration;
    for (const Knob& knob : space) {
        std::vector<int> values = missing(knob);
        if (values.empty() && std::ranges::any_of(space, [&](const Knob& child) {
                return child.parent == knob.name && !missing(child).empty();
            }))
            values.assign(knob.values.begin() + 1, knob.values.end());
        // Values that cannot be compiled together must get a chance to part.
        if (values.empty() || random() % 4 == 0)
            values =
                random() % 2 || covered_as(knob) == "pass" ? knob.values : std::vector{knob.values.front()};
        configuration[knob.name] = values[random() % values.size()];
    }
    return canonical(configuration, space);
}

std::vector<std::string> Coverage::missing() const {
    std::vector<std::string> settings;
    for (const Setting& setting : offered_)
        if (!run_.contains(setting))
            settings.push_back(fmt::format("{}={}", setting.first, setting.second));
    return settings;
}

} // namespace halo::stress
