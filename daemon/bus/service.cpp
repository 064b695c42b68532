#include "bus/service.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "bus/connect.hpp"
#include "bus/gatekeeper.hpp"
#include "bus/names.hpp"
#include "bus/raw.hpp"
#include "bus/sdbus.hpp"
#include "bus/status_json.hpp"
#include "shim/abi/bus.hpp"

#include <climits>
#include <set>
#include <thread>

namespace halo::bus {
namespace {

/// Keeps a flood of calls from starving the engine.
constexpr int calls_per_step = 32;
/// Beyond the socket's buffer. Past this, replies and signals are dropped.
constexpr std::uint64_t most_unsent_messages = 256;
constexpr std::size_t most_guessers = 1024;
/// A bus hangs up on whoever sends it 32 MiB.
constexpr std::size_t largest_answer = std::size_t{30} << 20;
/// Stories and reports read files, which a user can make costly. Those of users get this share of the time.
constexpr double share_for_users = 0.02;
constexpr Seconds burst_for_users = 500ms;
constexpr Seconds retry_interval = 1s;
constexpr Seconds connecting_interval = 20ms;

constexpr const char* refused = "org.halo.Halo1.Error.Refused";
constexpr const char* access_denied = "org.freedesktop.DBus.Error.AccessDenied";
constexpr const char* limits_exceeded = "org.freedesktop.DBus.Error.LimitsExceeded";

/// Waits for the bus.
std::unique_ptr<sdbus::IConnection> take_name(const std::filesystem::path& socket) {
    auto bus = connect_to(socket);
    bus->requestName(ServiceName(service_name));
    return bus;
}

struct Refusal {
    const char* name;
    std::string text;
};

Refusal refusal(Verdict verdict) {
    switch (verdict) {
    case Verdict::TooFast:
        return {limits_exceeded,
                fmt::format("halod answers a user at most {} times a second; call less often",
                            Gatekeeper::calls_per_user)};
    case Verdict::Busy:
        return {limits_exceeded, "too many calls wait for polkit; try again later, or use sudo"};
    case Verdict::NeedsPassword:
        return {"org.freedesktop.DBus.Error.InteractiveAuthorizationRequired",
                "controlling halod needs an administrator's password; run this in a terminal, or use sudo"};
    case Verdict::NoPolkit:
        return {access_denied,
                "polkit is absent or did not answer, so only root may control halod; use sudo"};
    default:
        return {access_denied, fmt::format("polkit refuses you {}; use sudo", manage_action)};
    }
}

Status visible_to(uid_t uid, Status status) {
    const auto is_hidden = [&](const auto& entry) { return entry.uid != uid; };
    std::erase_if(status.processes, is_hidden);
    std::erase_if(status.gains, is_hidden);
    std::erase_if(status.ended, is_hidden);
    std::erase_if(status.sections, is_hidden);
    std::erase_if(status.quarantined, is_hidden);
    // These name and quote files that may be for root's eyes only.
    status.policies.clear();
    for (std::string& error : status.config_errors)
        error = "a configuration file; `sudo haloctl status` says which";
    if (status.store_trouble)
        status.store_trouble = "it cannot be used now, and `sudo haloctl status` says why";
    if (status.fleet) {
        status.fleet->server.clear();
        status.fleet->job_trouble.reset();
        if (status.fleet->trouble)
            status.fleet->trouble = "it cannot be used now, and `sudo haloctl status` says why";
    }
    status.partial = true;
    return status;
}

void withhold_values(SectionStory& story) {
    for (Note& note : story.notes)
        if (note.kind == Note::Kind::Constant)
            note.values.clear();
    story.withheld = true;
}

} // namespace

class Service::Connection {
public:
    Connection(Service& service, std::unique_ptr<sdbus::IConnection> bus)
        : service_(service), control_(service.control_), bus_(std::move(bus)),
          gatekeeper_(*bus_, service.options_.owner, service.now_),
          object_(sdbus::createObject(*bus_, ObjectPath(object_path))) {
        add_view("Status", {}, std::bind_front(&Connection::status, this));
        add_view("Show", {"section"}, rationed(std::bind_front(&Connection::story, this)));
        add_view("Report", {}, rationed(std::bind_front(&Connection::report, this)));
        add_view("Profile", {"exe"}, rationed(std::bind_front(&Connection::profile, this)), "text");
        add(abi::attach_method, {"token"}, "hh", {"arena", "ring"},
            [this](auto& call, auto& token) { attach(call, token); });
        add_verb("Pause", {}, [this](auto&) { control_.pause(); });
        add_verb("Resume", {}, [this](auto&) { control_.resume(); });
        add_verb("Revert", {"target"}, [this](auto& target) { control_.revert(target); });
        add_verb("Forget", {"exe"}, [this](auto& exe) { control_.forget(exe); });
        for (const auto& [name, kind] :
             {std::pair("Pin", Decree::Kind::Pin), {"Ban", Decree::Kind::Ban}, {"Lift", Decree::Kind::Lift}})
            for (const bool fleet : {false, true})
                add_verb(fmt::format("{}{}", name, fleet ? "InFleet" : "").c_str(), {"section"},
                         [this, kind, fleet](auto& id) { control_.rule(id, kind, fleet); });
        add_verb("Reload", {}, [this](auto&) { service_.options_.reload(); });
        interface_.signals = {{"Swapped", "s", {"section"}}, {"Reverted", "s", {"section"}}};
        offer(*object_, interface_);
        raw_bus_ = sd_bus_message_get_bus(raw(new_signal("Swapped")));
    }

    /// Left to itself, sdbus-c++ would wait until the bus has taken all that is unsent.
    ~Connection() { sd_bus_close(raw_bus_); }

    [[nodiscard]] sdbus::IConnection& bus() const { return *bus_; }

    void announce(const Change& change) {
        auto signal = new_signal(change.kind == Change::Kind::Swapped ? "Swapped" : "Reverted");
        signal << change.section;
        if (has_room())
            signal.send();
    }

private:
    using Call = sdbus::MethodCall;

    struct Viewer {
        uid_t uid;
        bool sees_all;
        std::string argument;
    };

    using View = std::function<std::string(const Viewer&)>;

    [[nodiscard]] sdbus::Signal new_signal(const char* name) const {
        return object_->createSignal(InterfaceName(interface_name), MemberName(name));
    }

    [[nodiscard]] bool has_room() const {
        std::uint64_t unsent = 0;
        sd_bus_get_n_queued_write(raw_bus_, &unsent);
        return unsent < most_unsent_messages;
    }

    /// A failure to send is the bus's, and shows at its next turn.
    void refuse(const Call& call, const Refusal& refusal) const {
        if (has_room())
            sd_bus_reply_method_errorf(raw(call), refusal.name, "%s", refusal.text.c_str());
    }

    /// Lets no exception unwind through sd-bus, which is C.
    bool reply(const Call& call, const std::function<void(sdbus::MethodReply&)>& fill) const try {
        auto message = call.createReply();
        fill(message);
        if (!call.doesntExpectReply() && has_room())
            message.send();
        return true;
    } catch (const std::exception& error) {
        refuse(call, {refused, printable(error.what())});
        return false;
    }

    std::string status(const Viewer& viewer) {
        return status_to_json(viewer.sees_all ? control_.status()
                                              : visible_to(viewer.uid, control_.status()));
    }

    std::string story(const Viewer& viewer) {
        std::optional<SectionStory> story = control_.story(viewer.argument, viewer.uid, viewer.sees_all);
        if (!story)
            throw Error("no section that you may see has the ID {}; haloctl status lists them",
                        viewer.argument);
        if (viewer.uid != 0 && (viewer.uid != story->section.uid || story->is_guests))
            withhold_values(*story);
        return story_to_json(*story);
    }

    std::string report(const Viewer& viewer) {
        Report report = control_.report(viewer.sees_all ? std::nullopt : std::optional(viewer.uid));
        if (!viewer.sees_all)
            report.status = visible_to(viewer.uid, std::move(report.status));
        return report_to_json(report);
    }

    std::string profile(const Viewer& viewer) {
        if (!viewer.sees_all)
            throw Error("a profile covers the processes of all users; use sudo");
        return control_.line_profile(viewer.argument);
    }

    View rationed(const View& view) {
        return [this, view](const Viewer& viewer) {
            if (viewer.uid == 0 || viewer.uid == service_.options_.owner)
                return view(viewer);
            paid_until_ = std::max(paid_until_, service_.now_);
            if (paid_until_ > service_.now_ + burst_for_users / share_for_users)
                throw Error("halod has spent too long on users' reports; try again in a minute, or use sudo");
            // A view that throws has taken its time too.
            const std::shared_ptr<void> charge(nullptr, [this, began = Clock::now()](void*) {
                paid_until_ += (Clock::now() - began) / share_for_users;
            });
            return view(viewer);
        };
    }

    /// A process waits for this, so nobody is asked who it is.
    void attach(const Call& call, const std::string& token) {
        if (guessers_.contains(call.getSender()))
            return refuse(call, {limits_exceeded, "this connection has already sent a wrong token"});
        const bool attached = reply(call, [&](auto& message) {
            const Regions regions = control_.attach(token);
            message << sdbus::UnixFd(regions.arena.get()) << sdbus::UnixFd(regions.ring.get());
        });
        service_.has_acted_ |= attached;
        if (guessers_.size() >= most_guessers)
            guessers_.clear();
        if (!attached)
            guessers_.insert(call.getSender());
    }

    /// A method takes one string or nothing.
    void add(const char* name, const Names& inputs, const char* signature, const Names& outputs,
             const std::function<void(const Call&, const std::string&)>& answer) {
        const auto handler = [this, answer, has_argument = !inputs.empty()](Call call) {
            char* argument = nullptr;
            if (has_argument)
                call >> argument;
            if (argument && strnlen(argument, PATH_MAX) == PATH_MAX)
                refuse(call, {limits_exceeded,
                              fmt::format("the argument is over the limit of {} bytes", PATH_MAX - 1)});
            else
                answer(call, argument ? argument : "");
        };
        interface_.methods.push_back(
            {name, std::string(inputs.size(), 's'), inputs, signature, outputs, handler});
    }

    void add_view(const char* name, const Names& inputs, const View& view, const char* output = "json") {
        add(name, inputs, "s", {output}, [this, view](const Call& call, const std::string& argument) {
            gatekeeper_.check(call, Right::Inspect, [this, view, call, argument](uid_t uid, Verdict verdict) {
                if (verdict == Verdict::TooFast)
                    return refuse(call, refusal(verdict));
                reply(call, [&](auto& message) {
                    const std::string json = view({uid, verdict == Verdict::Granted, argument});
                    if (json.size() > largest_answer)
                        throw Error("the answer is over the limit of {} MiB; see halod's log",
                                    largest_answer >> 20);
                    message << json;
                });
            });
        });
    }

    void add_verb(const char* name, const Names& inputs, const std::function<void(const std::string&)>& act) {
        add(name, inputs, "", {}, [this, act](const Call& call, const std::string& argument) {
            gatekeeper_.check(call, Right::Manage, [this, act, call, argument](uid_t, Verdict verdict) {
                if (verdict != Verdict::Granted)
                    return refuse(call, refusal(verdict));
                service_.has_acted_ = true;
                reply(call, [&](auto&) { act(argument); });
            });
        });
    }

    Service& service_;
    Control& control_;
    std::unique_ptr<sdbus::IConnection> bus_;
    sd_bus* raw_bus_ = nullptr;
    Gatekeeper gatekeeper_;
    Interface interface_{interface_name};
    std::unique_ptr<sdbus::IObject> object_;
    std::set<std::string> guessers_; ///< the runtime makes one call on a connection
    Time paid_until_{};              ///< when users' stories and reports will have been within their share
};

Service::Service(Control& control, ServiceOptions options) : control_(control), options_(std::move(options)) {
    try {
        connection_ = std::make_unique<Connection>(*this, take_name(options_.socket));
    } catch (const sdbus::Error& error) {
        const std::string& name = error.getName();
        throw Error("cannot serve {} on the bus at {}: {}; {}", service_name, options_.socket.string(),
                    error.getMessage(),
                    name.ends_with(".FileExists")     ? "another halod is running"
                    : name.ends_with(".AccessDenied") ? "run as root, with org.halo.Halo1.conf installed"
                                                      : "start the bus first");
    }
}

Service::~Service() = default;

void Service::reconnect() {
    retry_at_ = now_ + connecting_interval;
    if (!connecting_.valid()) {
        // A bus can accept and then say nothing, as while systemd holds its socket.
        std::packaged_task task([socket = options_.socket] { return take_name(socket); });
        connecting_ = task.get_future();
        std::thread(std::move(task)).detach();
    } else if (connecting_.wait_for(0s) == std::future_status::ready) {
        connection_ = std::make_unique<Connection>(*this, connecting_.get());
        log::info("back on the bus");
    }
}

Time Service::step(Time now) {
    now_ = now;
    has_acted_ = false;
    try {
        if (!connection_ && now >= retry_at_)
            reconnect();
        int calls = 0;
        while (connection_ && calls < calls_per_step && process_one(connection_->bus()))
            ++calls;
        const std::vector<Change> changes = control_.take_changes();
        if (!connection_)
            return retry_at_;
        for (const Change& change : changes)
            connection_->announce(change);
        const auto wait = connection_->bus().getEventLoopPollData();
        wanted_ = {.fd = wait.fd, .events = wait.events};
        // The deadline is on the steady clock: zero while messages are queued, else a question's or none.
        return deadline_of(wait);
    } catch (const sdbus::Error& error) {
        log::write(connection_ ? log::Level::Warning : log::Level::Debug,
                   fmt::format("no bus: {}; tuning goes on, and new processes wait for its return",
                               error.getMessage()));
        connection_.reset();
        wanted_ = {.fd = -1};
        retry_at_ = now + retry_interval;
        return retry_at_;
    }
}

} // namespace halo::bus
