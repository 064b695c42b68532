#pragma once

#include "fleet/errand.hpp"
#include "fleet/link.hpp"

#include <atomic>
#include <functional>

namespace halo::fleet {

struct Parcel {
    std::string shelf;
    std::string label;
    std::string digest; ///< of its content
};

/// Runs errands, and waits for each. Every call throws if the fleet cannot be used. All that comes back is
/// untrusted.
class Line {
public:
    /// It gives up once `stop` is set, and adds the time that its relays take to `cpu_seconds`.
    Line(Relay relay, const std::atomic<bool>& stop, std::atomic<double>& cpu_seconds)
        : relay_(std::move(relay)), stop_(stop), cpu_seconds_(cpu_seconds) {}

    void configure(const FleetSettings& settings);
    [[nodiscard]] const FleetSettings& settings() const { return settings_; }
    /// The next errand connects again.
    void hang_up();

    Words run(Errand errand, Words words);

    /// Sees to it that the parcel is there for another `life`.
    void keep(const Parcel& parcel, const Descriptor& content, Seconds life);
    /// False if it is not there.
    bool renew(const Parcel& parcel, Seconds life);
    /// The latest come first.
    std::vector<Parcel> list(const std::string& shelf);
    /// Hands over each part in turn. False if one is missing, or if there is more than the `limit`.
    bool read(const Parcel& parcel, std::size_t limit, const std::function<void(std::string_view)>& take);
    /// Nothing in those cases too, or if the content has another digest.
    std::optional<std::string> fetch(const Parcel& parcel, std::size_t limit);

private:
    std::string exchange(const std::string& packet);

    Relay relay_;
    const std::atomic<bool>& stop_;
    std::atomic<double>& cpu_seconds_;
    FleetSettings settings_;
    std::optional<Link> link_;
};

} // namespace halo::fleet
