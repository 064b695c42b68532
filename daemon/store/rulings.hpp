#pragma once

#include "model/ruling.hpp"

#include <array>
#include <filesystem>

namespace halo {

/// The pins and bans of this host, and the last that it has heard of its fleet's. They are kept in a file of
/// their own, so they outlast all that the store drops.
class Rulings {
public:
    /// Throws if the file is there but cannot be read, since banned code might then run.
    explicit Rulings(const std::filesystem::path& state_directory);

    /// All bans count, and the host's pin comes before the fleet's.
    [[nodiscard]] Ruling of(const std::string& subject) const;

    /// Throws, and changes nothing, if it cannot be recorded.
    void decree(const std::string& subject, const Decree& decree, bool for_fleet);
    /// By the digests of their subjects. They hold even if they cannot be recorded.
    void hear(RulingMap of_fleet);

private:
    enum Source : std::uint8_t { Host, Fleet };

    std::filesystem::path path_;
    std::array<RulingMap, 2> rulings_; ///< by their source and the digests of their subjects
};

} // namespace halo
