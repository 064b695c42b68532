// The input as a configuration file, and as the argument of --set.

#include "model/configuration_text.hpp"
#include "policy/schema.hpp"
#include "tests/fuzz/fuzz.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    const auto check_ranges = [](const std::vector<Assignment>& assignments) {
        const Settings settings = validate(assignments, Source::CommandLine);
        require(settings.tune.priority >= 0.001 && settings.tune.priority <= 1000);
        require(settings.tune.max_slowdown > 0 && settings.tune.max_slowdown <= 1);
        require(settings.budget.cpu > 0 && settings.budget.cpu <= 1000);
        require(settings.budget.memory >= 64 << 20);
        describe(settings, Source::CommandLine);
    };
    may_refuse([&] { check_ranges(parse_document(text_of(data, size), "file")); });
    may_refuse([&] { check_ranges({parse_override(text_of(data, size))}); });
    return 0;
}
