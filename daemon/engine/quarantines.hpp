#pragma once

#include "engine/process.hpp"
#include "profile/sampler.hpp"
#include "store/store.hpp"

namespace halo {

/// The programs that are kept on their original code because one of their processes crashed with new code in
/// it.
///
/// A quarantine covers the program's path, and the content of the files that had new code, under any path.
class Quarantines {
public:
    explicit Quarantines(Store& store) : store_(store), all_(store.quarantines()) {}

    /// Returns whether this end of a process has begun a quarantine.
    bool judge(const Process& process, const Exit& exit);
    /// Null if none covers the process.
    [[nodiscard]] const Quarantine* covering(const Process& process) const;
    /// Why the process is left alone, with the remedy; empty if no quarantine covers it.
    [[nodiscard]] std::string reason(const Process& process) const;
    [[nodiscard]] std::vector<Quarantine> list() const;
    [[nodiscard]] bool holds(const std::string& exe) const;
    void lift(const std::string& exe);

    /// Writes again what a full or damaged store has not kept.
    void keep_durable(Time now);

private:
    Store& store_;
    std::vector<StoredQuarantine> all_;
    Time next_check_{};
};

} // namespace halo
