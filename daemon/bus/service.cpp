#include "bus/service.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "bus/names.hpp"
#include "bus/status_json.hpp"

#include <sdbus-c++/sdbus-c++.h>

namespace halo::bus {
namespace {

/// Keeps a flood of calls from starving the engine.
constexpr int calls_per_step = 32;
constexpr Seconds retry_interval = 1s;

} // namespace

class Service::Connection {
public:
    Connection(Control& control, const ServiceOptions& options)
        : owner_(options.owner),
          // Despite its name, this connects to any bus.
          bus_(sdbus::createSessionBusConnectionWithAddress(address_of(options.socket))),
          driver_(sdbus::createProxy(*bus_, "org.freedesktop.DBus", "/org/freedesktop/DBus")),
          object_(sdbus::createObject(*bus_, object_path)) {
        bus_->setMethodCallTimeout(5s);

        add("Status", {}, "s", {"json"}, [this, &control](auto& call, auto& reply) {
            reply << status_to_json(visible_to(caller_of(call), control.status()));
        });
        add("Attach", {"token"}, "hh", {"arena", "ring"}, [&control](auto& call, auto& reply) {
            const Regions regions = control.attach(argument_of(call));
            reply << sdbus::UnixFd(regions.arena.get()) << sdbus::UnixFd(regions.ring.get());
        });
        add_verb("Pause", {}, [&control](auto&) { control.pause(); });
        add_verb("Resume", {}, [&control](auto&) { control.resume(); });
        add_verb("Revert", {"target"}, [&control](auto& call) { control.revert(argument_of(call)); });
        add_verb("Forget", {"exe"}, [&control](auto& call) { control.forget(argument_of(call)); });
        add_verb("Reload", {}, [&options](auto&) { options.reload(); });
        object_->finishRegistration();
        bus_->requestName(service_name);
    }

    [[nodiscard]] sdbus::IConnection& bus() const { return *bus_; }

private:
    using Names = std::vector<std::string>;

    static std::string argument_of(sdbus::MethodCall& call) {
        std::string argument;
        call >> argument;
        return argument;
    }

    [[nodiscard]] uid_t caller_of(const sdbus::MethodCall& call) const {
        auto question = driver_->createMethodCall("org.freedesktop.DBus", "GetConnectionUnixUser");
        question << call.getSender();
        std::uint32_t uid = -1;
        driver_->callMethod(question) >> uid;
        return uid;
    }

    [[nodiscard]] bool is_privileged(uid_t uid) const { return uid == 0 || uid == owner_; }

    [[nodiscard]] Status visible_to(uid_t uid, Status status) const {
        const auto is_hidden = [&](const auto& entry) { return entry.uid != uid && !is_privileged(uid); };
        std::erase_if(status.processes, is_hidden);
        std::erase_if(status.ended, is_hidden);
        std::erase_if(status.sections, is_hidden);
        return status;
    }

    /// All inputs are strings.
    void add(const char* name, const Names& inputs, const char* signature, const Names& outputs,
             const std::function<void(sdbus::MethodCall&, sdbus::MethodReply&)>& answer) {
        const auto handler = [answer](sdbus::MethodCall call) {
            try {
                auto reply = call.createReply();
                answer(call, reply);
                if (!call.doesntExpectReply())
                    reply.send();
            } catch (const sdbus::Error&) {
                throw;
            } catch (const std::exception& error) {
                // Any other type would unwind through sd-bus, which is C.
                throw sdbus::Error("org.halo.Halo1.Error.Refused", printable(error.what()));
            }
        };
        object_->registerMethod(interface_name, name, std::string(inputs.size(), 's'), inputs, signature,
                                outputs, handler);
    }

    void add_verb(const char* name, const Names& inputs, const std::function<void(sdbus::MethodCall&)>& act) {
        add(name, inputs, "", {}, [this, act](auto& call, auto&) {
            if (!is_privileged(caller_of(call)))
                throw sdbus::Error("org.freedesktop.DBus.Error.AccessDenied",
                                   "only root may control halod; use sudo");
            act(call);
        });
    }

    uid_t owner_;
    std::unique_ptr<sdbus::IConnection> bus_;
    std::unique_ptr<sdbus::IProxy> driver_;
    std::unique_ptr<sdbus::IObject> object_;
};

Service::Service(Control& control, ServiceOptions options) : control_(control), options_(std::move(options)) {
    try {
        connection_ = std::make_unique<Connection>(control_, options_);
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

Time Service::step(Time now) {
    if (!connection_ && now < retry_at_)
        return retry_at_;
    try {
        if (!connection_) {
            connection_ = std::make_unique<Connection>(control_, options_);
            log::info("back on the bus");
        }
        int calls = 0;
        while (calls < calls_per_step && connection_->bus().processPendingRequest())
            ++calls;
        const auto wait = connection_->bus().getEventLoopPollData();
        wanted_ = {.fd = wait.fd, .events = wait.events};
        // The deadline is on the steady clock: zero while messages are queued, else beyond any horizon.
        return Time(Seconds(static_cast<double>(wait.timeout_usec) / 1e6));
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
