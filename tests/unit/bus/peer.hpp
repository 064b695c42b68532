#pragma once

#include "base/error.hpp"
#include "bus/names.hpp"

#include <systemd/sd-bus.h>
#include <unistd.h>

#include <memory>
#include <vector>

namespace halo::bus {

/// Another connection to a test's bus, which never waits for an answer, so it can share halod's thread.
class Peer {
public:
    using Message = std::unique_ptr<sd_bus_message, decltype(&sd_bus_message_unref)>;

    Peer(const std::filesystem::path& socket, uid_t uid) {
        sd_bus_new(&bus_);
        sd_bus_set_address(bus_, address_of(socket).c_str());
        sd_bus_set_bus_client(bus_, true);
        const uid_t own = geteuid();
        check(seteuid(uid), "change user");
        const char* name = nullptr;
        const bool connected = sd_bus_start(bus_) >= 0 && sd_bus_get_unique_name(bus_, &name) >= 0;
        check(seteuid(own), "change user");
        if (!connected)
            throw Error("cannot connect to the test's bus");
        unique_name = name;
    }
    Peer(const Peer&) = delete;
    ~Peer() { sd_bus_close_unref(bus_); }

    [[nodiscard]] sd_bus* get() const { return bus_; }

    void send(const char* method, const char* argument = nullptr, bool interactive = false) {
        sd_bus_set_allow_interactive_authorization(bus_, interactive);
        const bool introspects = method == std::string_view("Introspect");
        sd_bus_call_method_async(bus_, nullptr, service_name, object_path,
                                 introspects ? "org.freedesktop.DBus.Introspectable" : interface_name, method,
                                 &Peer::note, this, argument ? "s" : "", argument);
    }

    void listen() {
        sd_bus_match_signal(bus_, nullptr, service_name, object_path, interface_name, nullptr, &Peer::note,
                            this);
    }

    void process() {
        while (sd_bus_process(bus_, nullptr) > 0) {
        }
    }

    std::string unique_name;
    /// An error's name and text, a signal's name and argument, a reply's string, or else its signature.
    std::vector<std::string> heard;

private:
    static int note(sd_bus_message* message, void* peer, sd_bus_error*) {
        const char* text = sd_bus_message_get_signature(message, true);
        if (*text == 's')
            sd_bus_message_read(message, "s", &text);
        const sd_bus_error* const error = sd_bus_message_get_error(message);
        const char* const name = error ? error->name : sd_bus_message_get_member(message);
        static_cast<Peer*>(peer)->heard.push_back(name ? fmt::format("{} {}", name, text) : text);
        return 1;
    }

    sd_bus* bus_ = nullptr;
};

/// Stands in for polkit, and answers only when it is told to.
class Authority : public Peer {
public:
    explicit Authority(const std::filesystem::path& socket) : Peer(socket, 0) {
        sd_bus_add_object(get(), nullptr, "/org/freedesktop/PolicyKit1/Authority", &Authority::asked, this);
        sd_bus_request_name(get(), "org.freedesktop.PolicyKit1", 0);
    }

    void answer(std::size_t question, bool authorized, bool challenge = false) {
        sd_bus_reply_method_return(calls_.at(question).get(), "(bba{ss})", authorized, challenge, 0);
    }

    std::vector<std::string> questions; ///< "KIND KEY=NAME ACTION FLAGS"

private:
    static int asked(sd_bus_message* call, void* pointer, sd_bus_error*) {
        const char* kind = nullptr;
        const char* key = nullptr;
        const char* name = nullptr;
        const char* action = nullptr;
        const char* cancellation = nullptr;
        unsigned flags = 0;
        if (!sd_bus_message_is_method_call(call, "org.freedesktop.PolicyKit1.Authority",
                                           "CheckAuthorization") ||
            sd_bus_message_read(call, "(sa{sv})sa{ss}us", &kind, 1, &key, "s", &name, &action, 0, &flags,
                                &cancellation) <= 0)
            return -EINVAL;
        auto& self = *static_cast<Authority*>(pointer);
        self.questions.push_back(fmt::format("{} {}={} {} {}", kind, key, name, action, flags));
        self.calls_.emplace_back(sd_bus_message_ref(call), &sd_bus_message_unref);
        return 1;
    }

    std::vector<Message> calls_;
};

} // namespace halo::bus
