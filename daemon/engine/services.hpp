#pragma once

#include "base/clock.hpp"
#include "profile/seccomp.hpp"
#include "profile/unwinder.hpp"
#include "store/store.hpp"

#include <filesystem>

namespace halo {

/// What all parts of one engine share.
class Services {
public:
    Services(const std::filesystem::path& state_directory, std::filesystem::path bus_socket);

    /// Of the time-stamp counter. The estimate sharpens as the daemon ages.
    [[nodiscard]] double ticks_per_second() const;

    Store store;
    ElfCache files;
    SeccompInspector seccomp;
    const std::filesystem::path bus_socket;
    const std::string cpu;     ///< its model and features: code for one does not suit another
    const std::string harness; ///< the name under which this release's harness is stored
    Seconds lost{};            ///< by programs, in experiments
    bool paused = false;

private:
    Time started_;
    std::uint64_t first_tick_;
};

} // namespace halo
