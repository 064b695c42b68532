#pragma once

#include "attach/instance.hpp"
#include "model/report.hpp"

#include <deque>

namespace halo {

/// Outlives a process, for as long as samples of it are kept.
struct SampledProcess {
    const Process* live = nullptr;
    KernelFacts facts; ///< once it has ended; without `exe` if it was never examined
};

/// An address in a file, or else in a process whose files are not known yet.
struct SampledFrame {
    std::shared_ptr<const ElfFile> file;
    std::uint64_t address = 0;
    bool in_executable = false;
    bool tuned = false; ///< it was in new code for the function at this address

    static SampledFrame at(std::uint64_t address, const ProcessImage& image, const std::string& exe);
};

/// The machine's latest samples, kept as they came. Only a report pays for finding their names.
class RecentSamples {
public:
    struct Kept {
        Time time;
        double seconds;
        std::shared_ptr<SampledProcess> process;
        std::vector<SampledFrame> frames; ///< the outermost first
    };

    /// `stack` is leaf first, and not empty. `instances` are those of the process.
    void add(const Process& process, std::span<const Instance* const> instances,
             std::span<const std::uint64_t> stack, Seconds weight, Time now);
    /// Must come before a process that has been sampled is destroyed.
    void ended(const Process& process);
    /// Drops what is too old or too much.
    void trim(Time now);

    [[nodiscard]] const std::deque<Kept>& kept() const { return kept_; }

private:
    std::deque<Kept> kept_;
    std::map<pid_t, std::shared_ptr<SampledProcess>> live_;
    std::size_t frames_ = 0;
    Seconds skipped_{};
};

} // namespace halo
