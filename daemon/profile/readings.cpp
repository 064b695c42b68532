#include "profile/readings.hpp"

#include "base/bytes.hpp"

namespace halo {

void read_slots(const Instance& instance, SlotValues& slots, std::vector<std::uint64_t>& empty_slots) {
    slots.clear();
    empty_slots.clear();
    for (const char* name : got_sections) {
        const ElfSection table = instance.catalog().file().section(name).value_or(ElfSection{});
        const std::string words = instance.memory().read(instance.bias() + table.address,
                                                         std::min(table.size, instance.range().size()));
        for (std::size_t at = 0; at + 8 <= words.size(); at += 8) {
            const auto value = read_at<std::uint64_t>(words, at);
            if (value == 0)
                empty_slots.push_back(table.address + at);
            else if (instance.range().contains(value))
                slots[table.address + at] = value - instance.bias();
        }
    }
}

LiveProfile read_counts(Instance& instance, const Placement& placement, const Image& image,
                        std::vector<std::uint64_t> members) {
    std::string counters = instance.memory().read(placement.counters, image.counters_size);
    instance.check_user();
    return {std::move(members), instance.bias(), std::move(counters)};
}

} // namespace halo
