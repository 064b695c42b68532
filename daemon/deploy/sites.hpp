#pragma once

#include "attach/family.hpp"
#include "build/image_builder.hpp"

#include <list>

namespace halo {

/// In order of gate: those that a hot set may open and close, which are all but its program's sections'.
using ClaimedGates = std::vector<const FunctionRecord*>;

/// An image that lies in one arena.
class PlacedImage {
public:
    /// Places it, unless that has been done. Throws as Instance::place() does.
    PlacedImage(Instance& head, const BuiltImage& image, Arena::Use use);

    /// Leads each gate to the image's entry of this kind, and closes those that have none.
    [[nodiscard]] Family::SharedRoutes routes(Entry::Way way, const ClaimedGates& gates) const;
    [[nodiscard]] std::span<const Placement> parts() const { return parts_; }
    [[nodiscard]] AddressRange range() const;

private:
    std::span<const Placement> parts_;
    std::span<const Entry> doors_;
};

/// The families in which one hot set's code can run.
class Sites {
public:
    struct Site {
        explicit Site(const std::shared_ptr<Instance>& head) : family(head) {}

        Family family;
        std::optional<std::string>
            installed; ///< the name of the image that `rest` leads to, once it is known
        Family::SharedRoutes rest;
        bool is_lent = false; ///< to an experiment, which sets its gates
    };
    /// Is told of an image that a family has been given, or that it is back on the original code.
    using Installed = std::function<void(Instance& head, AddressRange code)>;

    /// Makes each instance the head of a family or an heir in one. Returns whether one is about to attach.
    bool gather(std::span<const std::shared_ptr<Instance>> instances, Time now);
    /// Brings the families up to date with the winner, but no more than one, since that takes a while.
    /// Returns whether it did.
    bool install(const BuiltImage& winner, const std::function<ClaimedGates()>& gates, Time now,
                 const Installed& installed);
    /// Has all families' gates worked out again.
    void refresh();

    /// The busiest that is up to date; null if none is at work.
    [[nodiscard]] std::shared_ptr<Site> busiest(Time now) const;
    /// Null unless the instance is a head or an heir.
    [[nodiscard]] const Site* of(const Instance& instance) const;

private:
    std::list<std::shared_ptr<Site>> sites_;
};

} // namespace halo
