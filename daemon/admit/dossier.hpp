#pragma once

#include "admit/process.hpp"
#include "store/stored_quarantine.hpp"

namespace halo {

/// All that it takes to quarantine a program once a process of it is gone.
struct Dossier {
    /// `culprit` is the code to blame.
    static Dossier of(const Process& process, const GivenCode::Code& culprit);
    /// Nothing if the bytes are no dossier.
    static std::optional<Dossier> decode(std::string_view bytes);
    /// A later release may be the one to read it.
    [[nodiscard]] std::string encode() const;

    StoredQuarantine charge;        ///< without signal and time
    std::set<std::string> programs; ///< the keys of those in the process
};

} // namespace halo
