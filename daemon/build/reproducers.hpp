#pragma once

#include "model/job.hpp"

#include <filesystem>
#include <span>

namespace halo {

/// Keeps the latest jobs on which the compiler has failed, for a report of the fault. Only root can read
/// them, since they hold a profile.
class Reproducers {
public:
    static constexpr std::size_t most_kept = 16;

    explicit Reproducers(const std::filesystem::path& state_directory)
        : directory_(state_directory / "failed-jobs") {}

    /// Returns the shell command that runs the job again on the files at these paths, or else why the job
    /// could not be kept.
    [[nodiscard]] std::string keep(const Job& job, std::span<const std::string> files) const;

private:
    std::filesystem::path directory_;
};

} // namespace halo
