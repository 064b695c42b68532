#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace halo {

/// How short the machine is of CPU and memory.
struct Pressure {
    /// What a kernel without pressure accounting does not say counts as none.
    static Pressure read(const std::filesystem::path& proc = "/proc");

    /// How much of its CPU budget Halo may use. Never nothing: a full machine is where a gain is worth most.
    [[nodiscard]] double budget_share() const;
    /// No worker may run.
    [[nodiscard]] bool lacks_memory() const;
    /// For people; empty if Halo need not back off.
    [[nodiscard]] std::string describe() const;

    double cpu = 0;    ///< the share of the last 10 s in which some task waited for a CPU
    double memory = 0; ///< the same for memory
    std::uint64_t available_memory = -1;
};

} // namespace halo
