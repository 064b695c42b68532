#pragma once

#include "engine/dossier.hpp"
#include "profile/sampler.hpp"
#include "profile/witness.hpp"
#include "store/store.hpp"

namespace halo {

/// The programs that are kept on their original code because one of their processes crashed with new code in
/// it.
///
/// A quarantine covers the program's path, and the content of the files that had new code, under any path.
class Quarantines {
public:
    /// Without a `witness`, only the crashes that are passed to judge() count.
    Quarantines(Store& store, Witness* witness) : store_(store), witness_(witness) { hear_witness(); }

    /// Returns whether this end of a process has begun a quarantine.
    bool judge(const Process& process, const Exit& exit);
    /// Begins the quarantines for crashes that only the witness has seen. Returns the keys of their programs.
    std::set<std::string> hear_witness();
    /// Tells the witness what new code the process has now, if that has changed.
    void brief_witness(Process& process);
    /// The process is back on its original code.
    void clear(Process& process);
    void tidy(Time now);

    /// Null if none covers the process.
    [[nodiscard]] const Quarantine* covering(const Process& process) const;
    /// Why the process is left alone, with the remedy; empty if no quarantine covers it.
    [[nodiscard]] std::string reason(const Process& process) const;
    [[nodiscard]] std::vector<Quarantine> list() const;
    [[nodiscard]] bool holds(const std::string& exe) const;

private:
    void begin(Dossier dossier, pid_t pid, int signal, std::time_t time);

    Store& store_;
    Witness* witness_;
    Time next_tidying_{};
};

} // namespace halo
