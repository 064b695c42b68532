#include "profile/readings.hpp"

#include "base/bytes.hpp"

namespace halo {
namespace {

/// Calls `visit` with the address and the value of each word in a module's GOT.
void for_each_slot(const Instance& instance, const Module& module, const auto& visit) {
    for (const char* name : got_sections) {
        const ElfSection table = module.file->section(name).value_or(ElfSection{});
        const std::string words =
            instance.memory().read(module.bias + table.address, std::min(table.size, max_got_size));
        for (std::size_t at = 0; at + 8 <= words.size(); at += 8)
            visit(table.address + at, read_at<std::uint64_t>(words, at));
    }
}

bool can_be_read(const Module& module) try {
    return Catalog(module.file).file().revision().has_value();
} catch (const Error&) {
    return false;
}

} // namespace

void read_slots(Instance& instance, SectionFacts& facts) {
    std::vector<Module> modules{{instance.catalog().shared_file(), instance.bias(), instance.range()}};
    for (const Library& library : facts.libraries)
        modules.push_back(instance.linkage().module_of(library));
    std::vector<const Module*> others = instance.linkage().lasting_modules();
    std::erase_if(others, [&](const Module* each) {
        return std::ranges::count(modules, each->bias, &Module::bias) != 0;
    });
    for_each_slot(instance, Module(modules.front()), [&](std::uint64_t /*slot*/, std::uint64_t value) {
        const auto other =
            std::ranges::find_if(others, [&](const Module* each) { return each->range.contains(value); });
        if (other == others.end() || facts.libraries.size() == most_libraries)
            return;
        if (const Module& module = **other; can_be_read(module)) {
            modules.push_back(module);
            facts.libraries.push_back(
                {module.file->content_digest(), std::filesystem::path(module.code.path).filename()});
        }
        others.erase(other);
    });
    facts.lasts = instance.linkage().lasts(instance.bias());
    facts.slots.clear();
    facts.empty_slots.clear();
    for (std::size_t number = 0; number < modules.size(); ++number) {
        for_each_slot(instance, modules[number], [&](std::uint64_t slot, std::uint64_t value) {
            if (value == 0)
                facts.empty_slots.push_back(library_base(number) + slot);
            for (std::size_t target = 0; target < modules.size(); ++target)
                if (modules[target].range.contains(value))
                    facts.slots[library_base(number) + slot] =
                        library_base(target) + (value - modules[target].bias);
        });
    }
}

LiveProfile read_counts(Instance& instance, const Placement& placement, const Image& image,
                        std::vector<std::uint64_t> members) {
    std::string counters = instance.memory().read(placement.counters, image.counters_size);
    instance.check_user();
    return {std::move(members), instance.bias(), std::move(counters)};
}

} // namespace halo
