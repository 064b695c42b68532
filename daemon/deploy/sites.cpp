#include "deploy/sites.hpp"

#include <algorithm>
#include <unordered_map>

namespace halo {

PlacedImage::PlacedImage(Instance& head, const BuiltImage& image, Arena::Use use) {
    if (image.parts.empty())
        return;
    parts_ = head.place(image.names, image.parts, use);
    doors_ = image.parts.back()->entries;
}

Family::SharedRoutes PlacedImage::routes(Entry::Way way, const ClaimedGates& gates) const {
    std::unordered_map<std::uint64_t, std::uint64_t> targets;
    for (const Entry& entry : doors_)
        if (entry.way == way)
            targets[entry.function] = parts_.back().start + entry.offset;
    auto routes = std::make_shared<Routes>();
    for (const FunctionRecord* function : gates) {
        const auto target = targets.find(function->entry);
        routes->push_back({function->gate, target == targets.end() ? 0 : target->second});
    }
    return routes;
}

AddressRange PlacedImage::range() const {
    return parts_.empty() ? AddressRange() : AddressRange{parts_.front().start, parts_.back().end};
}

bool Sites::gather(std::span<const std::shared_ptr<Instance>> instances, Time now) {
    sites_.remove_if([](const auto& site) { return !site->family.head(); });
    bool waking = false;
    for (const auto& instance : instances) {
        if (!instance->attached() && !instance->lender() && !instance->resting(now) &&
            (instance->is_invited() ||
             std::ranges::none_of(sites_, [&](const auto& site) { return site->family.adopt(*instance); }))) {
            instance->attempt(now, [&] { instance->attach_anywhere(now); });
            waking |= instance->waking(now);
        }
        if (instance->attached() && !of(*instance))
            sites_.push_back(std::make_shared<Site>(instance));
    }
    for (const auto& site : sites_)
        site->family.catch_up(now);
    return waking;
}

bool Sites::install(const BuiltImage& winner, const std::function<ClaimedGates()>& gates, Time now,
                    const Installed& installed) {
    for (const auto& site : sites_) {
        const auto head = site->family.head();
        if (!head || site->installed == winner.name() || site->is_lent || !head->ready(now))
            continue;
        head->attempt(now, [&] {
            const PlacedImage placed(*head, winner, Arena::Use::Lasting);
            if (!winner.parts.empty())
                head->arena().use_huge_pages(placed.range());
            head->arena().pool().running = 0;
            site->rest = placed.routes(Entry::Way::Door, gates());
            installed(*head, placed.range());
            site->family.route(site->rest, now);
            site->installed = winner.name();
        });
        return true;
    }
    return false;
}

void Sites::refresh() {
    for (const auto& site : sites_)
        site->installed.reset();
}

std::shared_ptr<Sites::Site> Sites::busiest(Time now) const {
    std::shared_ptr<Site> busiest;
    double most = Process::hot_cores / 100;
    for (const auto& site : sites_) {
        const auto head = site->family.head();
        if (const double cores = site->family.cores(); cores > most && site->installed && head->ready(now)) {
            busiest = site;
            most = cores;
        }
    }
    return busiest;
}

const Sites::Site* Sites::of(const Instance& instance) const {
    const auto lender = instance.lender();
    const auto found = std::ranges::find(sites_, lender ? lender.get() : &instance,
                                         [](const auto& site) { return site->family.head().get(); });
    return found == sites_.end() ? nullptr : found->get();
}

} // namespace halo
