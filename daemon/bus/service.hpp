#pragma once

#include "base/clock.hpp"
#include "model/control.hpp"

#include <poll.h>

#include <filesystem>
#include <functional>
#include <future>
#include <memory>

namespace sdbus {
class IConnection;
}

namespace halo::bus {

struct ServiceOptions {
    std::filesystem::path socket;
    uid_t owner = 0;              ///< has root's rights here
    std::function<void()> reload; ///< throws to refuse
};

/// Serves a Control on the bus, from its owner's event loop, and never makes that loop wait for the bus, for
/// polkit or for a caller.
///
/// Callers are untrusted. The bus, never /proc or the message, says who they are. Anyone may call Attach,
/// which the token guards, and Status, which shows them only what is theirs. The rest needs root, the owner
/// or polkit's leave.
class Service {
public:
    /// Connects and takes the name, or throws.
    Service(Control& control, ServiceOptions options);
    ~Service();

    /// What to wait for. The descriptor is negative while the bus is away.
    [[nodiscard]] pollfd wanted() const { return wanted_; }
    /// Answers a bounded number of calls, announces the Control's changes, reconnects to a bus that went
    /// away, and returns when more is due.
    Time step(Time now);
    /// Whether a call in the last step asked the Control to change something.
    [[nodiscard]] bool has_acted() const { return has_acted_; }

private:
    class Connection;

    void reconnect();

    Control& control_;
    ServiceOptions options_;
    Time now_;
    bool has_acted_ = false;
    std::unique_ptr<Connection> connection_;
    std::future<std::unique_ptr<sdbus::IConnection>> connecting_;
    pollfd wanted_{.fd = -1};
    Time retry_at_;
};

} // namespace halo::bus
