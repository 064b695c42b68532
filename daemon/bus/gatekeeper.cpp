#include "bus/gatekeeper.hpp"

#include "bus/names.hpp"
#include "bus/raw.hpp"
#include "bus/sdbus.hpp"
#include "shim/abi/bus.hpp"

#include <utility>

namespace halo::bus {
namespace {

constexpr std::size_t most_callers = 1024;
constexpr std::size_t most_waiting_calls = 16;
/// The system bus lets a connection await 128 replies.
constexpr unsigned most_questions = 64;
constexpr unsigned most_questions_per_user = 4;

constexpr Seconds bus_patience = 25s;
constexpr Seconds status_patience = 2s;
constexpr Seconds verb_patience = 20s;

Verdict verdict_in(sdbus::MethodReply& reply) try {
    sdbus::Struct<bool, bool, std::map<std::string, std::string>> result;
    reply >> result;
    return result.get<0>() ? Verdict::Granted : result.get<1>() ? Verdict::NeedsPassword : Verdict::Denied;
} catch (const sdbus::Error&) {
    return Verdict::NoPolkit;
}

} // namespace

Gatekeeper::Gatekeeper(sdbus::IConnection& bus, uid_t owner, const Time& now)
    : owner_(owner), now_(now),
      driver_(sdbus::createProxy(bus, ServiceName(abi::bus_driver_name), ObjectPath(abi::bus_driver_path))),
      polkit_(sdbus::createProxy(bus, ServiceName("org.freedesktop.PolicyKit1"),
                                 ObjectPath("/org/freedesktop/PolicyKit1/Authority"))) {}

void Gatekeeper::check(const sdbus::MethodCall& call, Right right, Decided decided) {
    const Request request{call.getSender(), right,
                          right == Right::Manage &&
                              sd_bus_message_get_allow_interactive_authorization(raw(call)) > 0,
                          std::move(decided)};
    if (callers_.size() >= most_callers)
        std::erase_if(callers_, [](const auto& entry) { return entry.second.waiting.empty(); });
    if (callers_.size() >= most_callers)
        return request.decided(-1, Verdict::TooFast);

    Caller& caller = callers_[request.sender];
    if (caller.uid)
        return decide(*caller.uid, request);
    if (caller.waiting.size() >= most_waiting_calls)
        return request.decided(-1, Verdict::TooFast);
    if (caller.waiting.empty())
        identify(request.sender);
    caller.waiting.push_back(request);
}

void Gatekeeper::identify(const std::string& sender) {
    auto question =
        driver_->createMethodCall(InterfaceName(abi::bus_driver_name), MemberName("GetConnectionUnixUser"));
    question << sender;
    const auto answered = [this, sender](sdbus::MethodReply* reply) {
        Caller& caller = callers_[sender];
        const std::vector<Request> waiting = std::exchange(caller.waiting, {});
        std::uint32_t uid = 0;
        if (!reply || sd_bus_message_read_basic(raw(*reply), 'u', &uid) <= 0)
            return;
        caller.uid = uid;
        for (const Request& request : waiting)
            decide(uid, request);
    };
    call_later(*driver_, question, answered, bus_patience);
}

void Gatekeeper::decide(uid_t uid, const Request& request) {
    if (uid == 0 || uid == owner_)
        return request.decided(uid, Verdict::Granted);
    if (!rate_.has_room(now_))
        return request.decided(uid, Verdict::TooFast);
    User& user = users_[uid];
    if (!user.rate.has_room(now_))
        return request.decided(uid, Verdict::TooFast);
    user.rate.count(now_);
    rate_.count(now_);

    if (user.questions >= most_questions_per_user || questions_ >= most_questions)
        request.decided(uid, Verdict::Busy);
    else
        ask_polkit(uid, request);
    std::erase_if(users_, [&](const auto& entry) {
        return entry.second.questions == 0 && entry.second.rate.is_idle(now_);
    });
}

void Gatekeeper::ask_polkit(uid_t uid, const Request& request) try {
    using Facts = std::map<std::string, sdbus::Variant>;
    auto question = polkit_->createMethodCall(InterfaceName("org.freedesktop.PolicyKit1.Authority"),
                                              MemberName("CheckAuthorization"));
    // A process ID as the subject could be another process's by the time that polkit looks.
    question << sdbus::Struct<std::string, Facts>("system-bus-name",
                                                  Facts{{"name", sdbus::Variant(request.sender)}})
             << (request.right == Right::Manage ? manage_action : inspect_action)
             << std::map<std::string, std::string>() << static_cast<std::uint32_t>(request.is_interactive)
             << "";
    const auto answered = [this, uid, decided = request.decided](sdbus::MethodReply* reply) {
        --users_[uid].questions;
        --questions_;
        decided(uid, reply ? verdict_in(*reply) : Verdict::NoPolkit);
    };
    call_later(*polkit_, question, answered,
               request.is_interactive           ? password_patience
               : request.right == Right::Manage ? verb_patience
                                                : status_patience);
    ++users_[uid].questions;
    ++questions_;
} catch (const sdbus::Error&) {
    request.decided(uid, Verdict::NoPolkit);
}

} // namespace halo::bus
