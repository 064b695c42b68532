#pragma once

#include "base/rate_limit.hpp"
#include "model/control.hpp"

#include <poll.h>

#include <deque>
#include <functional>
#include <vector>

namespace halo {

/// Answers woken processes in the bus's stead. dbus-daemon hangs up on a user whom it cannot look up, and
/// systemd keeps it from looking up those of DynamicUser=.
///
/// Callers are untrusted, and the token alone admits one. Each is read once and then closed. None can make
/// the owner's event loop wait, and all together cost it a bounded number of descriptors and of turns.
class AttachSocket {
public:
    static constexpr std::size_t most_silent_callers = 64;
    static constexpr unsigned callers_per_second = 500;

    /// Gives the regions for a token, or throws.
    using Admit = std::function<Regions(std::string_view token)>;

    /// Replaces a socket that is at `path`. With an empty path, it never has anything to do.
    AttachSocket(Admit admit, const std::filesystem::path& path);
    AttachSocket(Admit admit, Descriptor listener)
        : admit_(std::move(admit)), listener_(std::move(listener)) {}

    [[nodiscard]] const std::vector<pollfd>& wanted() const { return wanted_; }
    /// Answers those who have spoken, and returns when more is due.
    Time step(Time now);
    /// Whether the last step attached a process.
    [[nodiscard]] bool has_acted() const { return has_acted_; }

private:
    /// False if the caller has said nothing yet.
    bool answer(const Descriptor& caller);

    Admit admit_;
    Descriptor listener_;
    std::deque<Descriptor> silent_;
    RateLimit<callers_per_second> rate_;
    std::vector<pollfd> wanted_;
    bool has_acted_ = false;
};

} // namespace halo
