#pragma once

#include "base/clock.hpp"
#include "model/knobs.hpp"
#include "model/precedent.hpp"
#include "model/ruling.hpp"

#include <optional>
#include <string>
#include <vector>

namespace halo {

/// What the other hosts know of a section. It is untrusted.
struct Advice {
    static constexpr unsigned most_findings = 128;
    static constexpr unsigned most_hosts = 64;

    std::vector<Finding> findings; ///< one for each configuration, pooled over the hosts that measured it
    unsigned hosts = 1;            ///< that are searching this section now, this one included
    unsigned place = 0;            ///< of this host among them

    bool operator==(const Advice&) const = default;
};

struct FleetStatus {
    std::string server;                     ///< never with a password
    std::optional<std::string> trouble;     ///< why it cannot be used now
    unsigned queued = 0;                    ///< findings and orders that are yet to be sent
    unsigned dropped = 0;                   ///< from a full queue
    std::optional<std::string> key;         ///< the public one, if this host compiles for others
    unsigned jobs_served = 0;               ///< for those
    unsigned jobs_sent = 0;                 ///< that others have compiled for this host
    std::optional<std::string> job_trouble; ///< why the last job of either kind came to nothing
};

/// The hosts that share their results with this one. No call blocks or throws.
///
/// A subject is a digest that stands for a section of one build of a program, on one CPU model, under the
/// settings that decide which configurations there are.
class Fleet {
public:
    virtual ~Fleet() = default;

    /// Says that this host is searching the subject; a host that has stopped asking soon counts no more.
    /// Returns the latest answer, or nothing if there is none yet.
    virtual std::optional<Advice> consult(const std::string& subject) = 0;
    /// Replaces what this host said of the same configuration.
    virtual void report(const std::string& subject, const Finding& finding) = 0;
    /// Passes an operator's order on to all hosts.
    virtual void publish(const std::string& subject, const Decree& decree) = 0;
    /// All the fleet's pins and bans, by the digests of their subjects, if there is news of them. They are
    /// untrusted.
    virtual std::optional<RulingMap> take_rulings() = 0;
    /// Nothing if no fleet is configured.
    [[nodiscard]] virtual std::optional<FleetStatus> status() const = 0;
    /// What it has spent in other processes, except in children that have been waited for.
    [[nodiscard]] virtual Seconds cpu_time() const { return {}; }
};

} // namespace halo
