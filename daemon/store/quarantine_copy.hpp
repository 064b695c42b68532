#pragma once

#include "store/stored_quarantine.hpp"

#include <filesystem>

namespace halo {

/// A second copy of the quarantines, for when the database is damaged or has no room to grow. Its file is
/// made ahead of need and overwritten in place, so a full disk takes it too.
class QuarantineCopy {
public:
    explicit QuarantineCopy(std::filesystem::path path) : path_(std::move(path)) {}

    /// Empty if the file is missing or damaged.
    std::vector<StoredQuarantine> read();
    /// Does nothing if the file has these already, or cannot be written.
    void write(const std::vector<StoredQuarantine>& all);
    [[nodiscard]] bool holds(const std::vector<StoredQuarantine>& all) const { return written_ == all; }

private:
    std::filesystem::path path_;
    std::optional<std::vector<StoredQuarantine>> written_;
};

} // namespace halo
