#pragma once

#include "model/job.hpp"
#include "model/version.hpp"
#include "store/store.hpp"

#include <set>

namespace halo {

/// The compiled code of one section, by name: in memory while it is wanted, and in the store beyond that.
class Versions {
public:
    static constexpr char harness[] = "harness";

    /// What another `build` of Halo has stored is never found.
    Versions(Store& store, SectionKey key, std::string build)
        : store_(store), key_(std::move(key)), build_(std::move(build)) {}

    /// The name of an image that is nothing but its code, whatever its notes and debug information say.
    static std::string hash(const Image& image);

    [[nodiscard]] const std::string& build() const { return build_; }

    void add(const std::string& name, Image image, bool durable);
    /// Whether the code exists, fetching it from the store if need be.
    bool has(const std::string& name);
    /// Valid until the name is dropped. The empty name is the original code.
    [[nodiscard]] Version get(const std::string& name) const;
    void keep_only(const std::set<std::string>& names);

private:
    Store& store_;
    SectionKey key_;
    std::string build_;
    std::map<std::string, Image> images_;
};

} // namespace halo
