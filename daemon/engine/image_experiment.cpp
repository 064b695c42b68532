#include "engine/image_experiment.hpp"

namespace halo {

ImageExperiment::ImageExperiment(std::shared_ptr<Sites::Site> site, Census& census, Time now)
    : site_(std::move(site)) {
    Instance& head = *family().head();
    const Placement& placed =
        head.place(std::array{census.name()}, std::array{&census.probes()}, Arena::Use::Experiment).front();
    const std::span<char> counters = head.arena().pooled_counters(placed, census.probes());
    std::ranges::fill(counters, 0);
    code_ = {placed.start, placed.end};
    purpose_.emplace(Probing{census, counters});
    family().route(std::make_shared<Routes>(census.routes(placed.start, *site_->rest)), now);
    site_->is_lent = true;
}

ImageExperiment::ImageExperiment(std::shared_ptr<Sites::Site> site, PooledProfile& profile, BuiltImage image,
                                 const ClaimedGates& gates)
    : site_(std::move(site)) {
    Instance& head = *family().head();
    const PlacedImage placed(head, image, Arena::Use::Experiment);
    for (std::size_t part = 0; part < image.parts.size(); ++part)
        if (image.parts[part]->pools_counters)
            std::ranges::fill(head.arena().pooled_counters(placed.parts()[part], *image.parts[part]), 0);
    head.arena().pool().met_other_mode = 0;
    head.arena().count_through(placed.parts().back().entry);
    code_ = placed.range();
    purpose_.emplace(Counting{profile, std::move(image), placed,
                              Bursts(placed.routes(Entry::Way::Trial, gates), site_->rest)});
    site_->is_lent = true;
}

ImageExperiment::ImageExperiment(std::shared_ptr<Sites::Site> site, ImageTrial& trial,
                                 const BuiltImage& image, const ClaimedGates& gates)
    : site_(std::move(site)) {
    Instance& head = *family().head();
    // A first image may take the room that is kept for winners, since it needs no more once it has won.
    const PlacedImage placed(head, image,
                             site_->installed == "" ? Arena::Use::Lasting : Arena::Use::Experiment);
    head.arena().use_huge_pages(placed.range());
    code_ = placed.range();
    purpose_.emplace(
        Racing{trial, Alternation(family(), {placed.routes(Entry::Way::Plain, gates),
                                             placed.routes(Entry::Way::Trial, gates), site_->rest})});
    site_->is_lent = true;
}

ImageExperiment::~ImageExperiment() {
    site_->is_lent = false;
    if (const auto head = family().head()) {
        if (!head->attempt(Clock::now(), [&] { family().route(site_->rest, Clock::now()); }))
            site_->installed.reset();
        head->arena().pool().running = 0;
    }
}

ImageExperiment::Progress ImageExperiment::step(Time now) {
    return std::visit([&](auto& purpose) { return advance(purpose, now); }, *purpose_);
}

Time ImageExperiment::due() const {
    if (const auto* counting = std::get_if<Counting>(&*purpose_))
        return counting->bursts.due();
    const auto* racing = std::get_if<Racing>(&*purpose_);
    return racing ? racing->alternation.due() : Time::max();
}

ImageExperiment::Progress ImageExperiment::advance(Probing& probing, Time /*now*/) {
    probing.census.counted(probing.counters);
    return {};
}

ImageExperiment::Progress ImageExperiment::advance(Counting& counting, Time now) {
    const std::optional<Seconds> lost = counting.bursts.step(family(), now);
    if (!lost)
        return {};
    Instance& head = *family().head();
    met_other_mode_ |= head.arena().pool().met_other_mode != 0;
    for (std::size_t part = 0; part < counting.image.parts.size(); ++part) {
        const Image& shard = *counting.image.parts[part];
        if (!shard.pools_counters)
            continue;
        const std::span<char> counters = head.arena().pooled_counters(counting.placed.parts()[part], shard);
        counting.profile.add(shard, counters, head.bias(), head.range());
        std::ranges::fill(counters, 0);
    }
    return {.lost = *lost};
}

ImageExperiment::Progress ImageExperiment::advance(Racing& racing, Time now) {
    const auto [pair, lost] = racing.alternation.step(family(), now, racing.trial.slowdown());
    return {lost, pair ? racing.trial.add(*pair) : std::nullopt};
}

} // namespace halo
