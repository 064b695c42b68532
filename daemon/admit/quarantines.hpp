#pragma once

#include "admit/dossier.hpp"
#include "admit/witness.hpp"
#include "sample/sampler.hpp"
#include "store/store.hpp"

namespace halo {

/// For people.
std::string cause_of(const Quarantine& quarantine);

/// The programs that are kept on their original code because one of their processes crashed with new code in
/// it.
///
/// A quarantine covers the program's path, and the content of the files that had new code, under any path.
class Quarantines {
public:
    struct Begun {
        Quarantine quarantine;
        pid_t pid = 0;                  ///< of the process that crashed
        std::set<std::string> programs; ///< the keys of those that were in it
    };

    /// Without a `witness`, only the crashes that are passed to judge() count.
    Quarantines(Store& store, Witness* witness) : store_(store), witness_(witness) {}

    /// Begins a quarantine, if this end of a process calls for one.
    std::optional<Begun> judge(const Process& process, const Exit& exit);
    /// Begins the quarantines for crashes that only the witness has seen.
    std::vector<Begun> hear_witness();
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
    Begun begin(Dossier dossier, pid_t pid, int signal, std::time_t time);

    Store& store_;
    Witness* witness_;
    Time next_tidying_{};
};

} // namespace halo
