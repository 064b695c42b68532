#pragma once

#include "base/rate_limit.hpp"

#include <sdbus-c++/sdbus-c++.h>

#include <map>
#include <optional>

namespace halo::bus {

enum class Right : std::uint8_t { Inspect, Manage };

enum class Verdict : std::uint8_t {
    Granted,
    Denied,
    NeedsPassword,
    NoPolkit, ///< it is absent, failed, or took too long
    Busy,     ///< too many questions to polkit are open
    TooFast,  ///< the caller may be unknown
};

/// Decides who a caller is and what they may do, by asking the bus and then polkit. It never waits for
/// either, and bounds all that it keeps for callers.
class Gatekeeper {
public:
    /// Must not throw.
    using Decided = std::function<void(uid_t, Verdict)>;

    static constexpr unsigned calls_per_user = 10; ///< in a second
    static constexpr unsigned calls_of_all_users = 50;

    /// `now` is kept current by the owner of the event loop. Root and `owner` have all rights and no limit.
    Gatekeeper(sdbus::IConnection& bus, uid_t owner, const Time& now);

    /// Calls `decided` now or from a later turn of the bus, or never if the caller has left.
    void check(const sdbus::MethodCall& call, Right right, Decided decided);

private:
    struct Request {
        std::string sender;
        Right right;
        bool is_interactive;
        Decided decided;
    };

    struct Caller {
        std::optional<uid_t> uid;
        std::vector<Request> waiting; ///< for the bus to say `uid`
    };

    struct User {
        RateLimit<calls_per_user> rate;
        unsigned questions = 0; ///< open, to polkit
    };

    void identify(const std::string& sender);
    void decide(uid_t uid, const Request& request);
    void ask_polkit(uid_t uid, const Request& request);

    uid_t owner_;
    const Time& now_;
    std::map<std::string, Caller> callers_; ///< by unique name, which a bus never gives out again
    std::map<uid_t, User> users_;
    RateLimit<calls_of_all_users> rate_;
    unsigned questions_ = 0;
    std::unique_ptr<sdbus::IProxy> driver_;
    std::unique_ptr<sdbus::IProxy> polkit_;
};

} // namespace halo::bus
