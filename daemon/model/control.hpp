#pragma once

#include "base/descriptor.hpp"
#include "model/report.hpp"
#include "model/ruling.hpp"

#include <string>
#include <string_view>

namespace halo {

/// What a woken process maps.
struct Regions {
    Descriptor arena;
    Descriptor ring;
};

/// What the bus may ask of the engine. A refusal is an Error.
class Control {
public:
    virtual ~Control() = default;

    [[nodiscard]] virtual Status status() const = 0;
    /// Nothing unless there is such a section, and it is the caller's or the caller `sees_all`. When its user
    /// or root asks, the engine goes on to find which of the winner's knobs matter.
    virtual std::optional<SectionStory> story(const std::string& /*id*/, uid_t /*caller*/,
                                              bool /*sees_all*/) {
        return std::nullopt;
    }
    /// If `only` is given, the programs and timelines are just that user's.
    virtual Report report(std::optional<uid_t> /*only*/) { return {.status = status()}; }
    /// Of a program and its libraries, as text for clang's -fprofile-sample-use. It is empty while
    /// those of a fleet are being fetched, and the caller then asks again.
    virtual std::string line_profile(const std::string& /*exe*/) { return ""; }
    /// What has changed since the last call.
    virtual std::vector<Change> take_changes() { return {}; }
    virtual void pause() = 0;
    virtual void resume() = 0;
    /// `target` is a PID, the path of a program, or empty for every process.
    virtual void revert(const std::string& target) = 0;
    virtual void forget(const std::string& exe) = 0;
    /// Pins or bans the winner of the section with this ID, or lifts both.
    virtual void rule(const std::string& id, Decree::Kind kind, bool for_fleet) = 0;
    /// `token` is the secret that the engine wrote into the process when it woke it. It works once.
    virtual Regions attach(std::string_view token) = 0;
};

} // namespace halo
