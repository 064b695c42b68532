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

ImageExperiment::ImageExperiment(std::shared_ptr<Sites::Site> site, Alternation::Tempo& tempo,
                                 const BuiltImage& image, const ClaimedGates& gates)
    : site_(std::move(site)) {
    Instance& head = *family().head();
    // A first image may take the room that is kept for winners, since it needs no more once it has won.
    const PlacedImage placed(head, image,
                             site_->installed == "" ? Arena::Use::Lasting : Arena::Use::Experiment);
    head.arena().use_huge_pages(placed.range());
    code_ = placed.range();
    const bool is_in = site_->installed == image.name();
    purpose_.emplace(std::in_place_type<Alternation>, family(),
                     Alternation::Arms{placed.routes(Entry::Way::Plain, gates),
                                       is_in ? site_->rest : placed.routes(Entry::Way::Trial, gates),
                                       site_->rest},
                     tempo);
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

ImageExperiment::Progress ImageExperiment::step(Time now, Alternation::Speeds speeds) {
    if (auto* probing = std::get_if<Probing>(&*purpose_))
        return advance(*probing);
    if (auto* counting = std::get_if<Counting>(&*purpose_))
        return advance(*counting, now);
    const std::optional<Alternation::Ended> ended =
        std::get<Alternation>(*purpose_).step(family(), now, speeds);
    return {ended ? ended->costs.lost : 0s, ended};
}

Time ImageExperiment::due() const {
    if (const auto* counting = std::get_if<Counting>(&*purpose_))
        return counting->bursts.due();
    const auto* alternation = std::get_if<Alternation>(&*purpose_);
    return alternation ? alternation->due() : Time::max();
}

bool ImageExperiment::is_at_a_break() const {
    if (const auto* counting = std::get_if<Counting>(&*purpose_))
        return !counting->bursts.is_running();
    const auto* alternation = std::get_if<Alternation>(&*purpose_);
    return alternation && alternation->is_between_pairs();
}

ImageExperiment::Progress ImageExperiment::advance(Probing& probing) {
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

} // namespace halo
