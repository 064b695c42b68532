#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "model/settings.hpp"

#include <sys/types.h>

#include <algorithm>
#include <optional>

namespace halo::fleet {

/// How to get a relay.
struct Relay {
    std::filesystem::path program; ///< is started as an unprivileged child,
    std::filesystem::path socket;  ///< unless this is given, where systemd starts one for each caller
};

/// For one answer. libpq tries the servers of a URL in turn, and each that is down may take it 2 s.
inline Seconds patience_for(const FleetSettings& settings) {
    return 5s + 2s * std::ranges::count(settings.server, ',');
}

/// The line to one relay, which ends with this object. No call waits for it; all throw if it is gone.
class Link {
public:
    explicit Link(const Relay& relay);
    Link(const Link&) = delete;
    ~Link();

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    void send(std::string_view packet) const;
    /// Nothing if none has come.
    std::optional<std::string> receive();

    /// By the kernel's accounts, at the last packet.
    [[nodiscard]] Seconds cpu_time() const { return cpu_time_; }
    /// If so, its time passes to this process's account of its children when it ends.
    [[nodiscard]] bool is_child() const { return child_ != 0; }

private:
    Descriptor socket_;
    std::string buffer_;
    pid_t child_ = 0;
    Seconds cpu_time_{};
};

} // namespace halo::fleet
