#include "deploy/install.hpp"

namespace halo {

bool install(Instance& instance, SectionRoot section, const Version& version, const Version& harness) {
    const FunctionRecord& root = *section.record;
    if (!version.image) {
        instance.route(root, 0);
        return true;
    }
    const Placement& placed = instance.place(section, version);
    abi::Orders& orders = instance.arena().orders(section.number);
    orders.original = instance.bias() + root.body();
    orders.incumbent = placed.entry;
    const bool direct = instance.arena().is_announced(placed);
    if (direct)
        instance.route(root, placed.entry);
    else if (harness.image)
        instance.route(root, instance.place(section, harness).entry);
    return direct;
}

} // namespace halo
