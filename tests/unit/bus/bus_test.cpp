#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/service.hpp"
#include "bus/status_json.hpp"

#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>

namespace halo::bus {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Accounts that every Debian system has.
constexpr uid_t owner = 1;
constexpr uid_t stranger = 65534;

struct Recorder : Control {
    [[nodiscard]] Status status() const override {
        return {
            .processes = {{.pid = 10, .uid = 0, .exe = "/bad\xff\xEF\xBF\xBE"}, {.pid = 11, .uid = stranger}},
            .sections = {{.id = "of root", .uid = 0}}};
    }
    void pause() override { calls.emplace_back("pause"); }
    void resume() override { calls.emplace_back("resume"); }
    void revert(const std::string& target) override { calls.push_back("revert " + target); }
    void forget(const std::string& exe) override { throw Error("nothing is stored about {}\xff", exe); }
    Regions attach(std::string_view token) override {
        if (token != "secret")
            throw Error("unknown token");
        return {Descriptor::in_memory("arena", "arena"), Descriptor::in_memory("ring", "ring")};
    }

    std::vector<std::string> calls;
};

/// A real bus that is as strict as the system's, with the policy file that Halo ships.
class Bus : public testing::Test {
protected:
    void SetUp() override {
        if (geteuid() != 0)
            GTEST_SKIP() << "needs root, to call as other users";
        fs::create_directory(directory);
        fs::permissions(directory, fs::perms(0755));
        std::ofstream(directory / "bus.conf") << "<busconfig><listen>" << address_of(socket) << R"(</listen>
            <policy context="default">
              <allow user="*"/> <allow receive_sender="*"/> <allow send_destination="org.freedesktop.DBus"/>
              <allow send_type="method_return"/> <allow send_type="error"/>
            </policy>
            <include>)" HALO_BUS_POLICY "</include></busconfig>";
        start_bus();
        service.emplace(engine, options);
    }

    void TearDown() override {
        service.reset();
        stop_bus();
        fs::remove_all(directory);
    }

    /// Forks `body`, and returns the pipe that is its standard output.
    static Descriptor start(pid_t& pid, const std::function<void()>& body) {
        int ends[2];
        check(pipe(ends), "create a pipe");
        const Descriptor writer(ends[1]);
        pid = check(fork(), "fork");
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            dup2(ends[1], STDOUT_FILENO);
            body();
            _exit(0);
        }
        return Descriptor(ends[0]);
    }

    void start_bus() {
        const Descriptor address = start(bus_pid, [&] {
            execlp("dbus-daemon", "dbus-daemon", "--print-address", "--config-file",
                   (directory / "bus.conf").c_str(), nullptr);
        });
        char text[1024];
        ASSERT_GT(read(address.get(), text, sizeof text), 0);
    }

    void stop_bus() {
        if (const pid_t pid = std::exchange(bus_pid, 0)) {
            kill(pid, SIGTERM);
            waitpid(pid, nullptr, 0);
        }
    }

    /// Serves while `client` runs as `uid`, and returns its result or its error.
    std::string as(uid_t uid, const std::function<std::string()>& client) {
        pid_t pid = 0;
        const Descriptor output = start(pid, [&] {
            try {
                check(setuid(uid), "change user");
                const std::string result = client();
                Descriptor(STDOUT_FILENO).write_all(result);
            } catch (const Error& error) {
                Descriptor(STDOUT_FILENO).write_all(error.what());
            }
        });
        for (bool done = false; !done;) {
            const bool is_due = service && service->step(now) <= now;
            pollfd events[] = {{output.get(), POLLIN, 0}, service ? service->wanted() : pollfd{.fd = -1}};
            poll(events, 2, is_due ? 0 : -1);
            done = events[0].revents != 0;
        }
        waitpid(pid, nullptr, 0);
        return output.read_all(1 << 20);
    }

    std::string ask(uid_t uid, const std::string& method, const std::optional<std::string>& argument = {}) {
        return as(uid, [&] { return call(socket, method, argument); });
    }

    const fs::path directory = fmt::format("/tmp/halo bus,{}", getpid());
    const fs::path socket = directory / "socket";
    Recorder engine;
    const ServiceOptions options{socket, owner, [this] { engine.calls.emplace_back("reload"); }};
    std::optional<Service> service;
    pid_t bus_pid = 0;
    Time now = Clock::now();
};

TEST_F(Bus, UsersSeeOnlyTheirOwn) {
    for (const uid_t uid : {uid_t{0}, owner}) {
        const Status all = status_from_json(ask(uid, "Status"));
        EXPECT_EQ(all.processes.size(), 2);
        EXPECT_EQ(all.processes.at(0).exe, "/bad\uFFFD\xEF\xBF\xBE");
        EXPECT_EQ(all.sections.size(), 1);
    }
    const Status own = status_from_json(ask(stranger, "Status"));
    EXPECT_THAT(own.processes, ElementsAre(testing::Field(&ProcessStatus::pid, 11)));
    EXPECT_THAT(own.sections, IsEmpty());
}

TEST_F(Bus, ControlNeedsRootOrTheOwner) {
    for (const char* method : {"Pause", "Resume", "Reload"})
        EXPECT_THAT(ask(stranger, method), HasSubstr("use sudo"));
    for (const char* method : {"Revert", "Forget"})
        EXPECT_THAT(ask(stranger, method, "/a"), HasSubstr("use sudo"));
    EXPECT_THAT(engine.calls, IsEmpty());

    EXPECT_EQ(ask(0, "Pause") + ask(owner, "Resume") + ask(0, "Revert", "7") + ask(owner, "Reload"), "");
    EXPECT_THAT(engine.calls, ElementsAre("pause", "resume", "revert 7", "reload"));
    EXPECT_THAT(ask(0, "Forget", "/a"), HasSubstr("nothing is stored about /a"));
    EXPECT_THAT(ask(0, "Forget", "/\xff"), HasSubstr("only UTF-8"));
}

TEST_F(Bus, AnyoneWithTheTokenAttaches) {
    const auto attach = [&] {
        setenv("DBUS_SYSTEM_BUS_ADDRESS", address_of(socket).c_str(), 1);
        sd_bus* connection = nullptr;
        sd_bus_message* reply = nullptr;
        int arena = -1;
        int ring = -1;
        sd_bus_open_system(&connection);
        sd_bus_call_method(connection, service_name, object_path, interface_name, "Attach", nullptr, &reply,
                           "s", "secret");
        sd_bus_message_read(reply, "hh", &arena, &ring);
        return Descriptor(arena).read_all(99) + " " + Descriptor(ring).read_all(99);
    };
    EXPECT_EQ(as(stranger, attach), "arena ring");
    EXPECT_EQ(ask(stranger, "Attach", "guess"), "unknown token");
}

TEST_F(Bus, ServiceOutlivesARestartOfTheBus) {
    stop_bus();
    EXPECT_GT(service->step(now), now);
    EXPECT_LT(service->wanted().fd, 0);
    EXPECT_THROW(call(socket, "Pause"), NoDaemon);
    now = service->step(service->step(now));

    start_bus();
    service->step(now);
    EXPECT_EQ(ask(0, "Pause"), "");
}

TEST_F(Bus, ThereIsOneDaemonOrNone) {
    EXPECT_THAT([&] { Service(engine, options).step(now); },
                testing::ThrowsMessage<Error>(HasSubstr("another halod is running")));
    service.reset();
    EXPECT_THROW(call(socket, "Status"), NoDaemon);
}

TEST(StatusJson, HasTheDocumentedFieldsAndSurvivesARoundTrip) {
    const std::string json = status_to_json(
        {.pid = 412,
         .paused = true,
         .budget_cpu = 0.5,
         .cpu_seconds = 3.25,
         .saved_seconds = 9,
         .lost_seconds = 1,
         .processes = {{977, 33, "/app", 98, "tuning", {}, "a.toml"}},
         .sections = {{"id", 33, "/app", "handle", "tuned", "why", 1.5, 17, 80, 4, "polly=1"}}});
    EXPECT_EQ(json,
              R"({"daemon":{"budget_cpu":0.5,"cpu_seconds":3.25,"lost_seconds":1.0,"paused":true,"pid":412,)"
              R"("saved_seconds":9.0},"ended":[],"processes":[{"cpu_percent":98.0,"exe":"/app","pid":977,)"
              R"("policy":"a.toml","reason":null,"state":"tuning","uid":33}],"sections":[{)"
              R"("configuration":"polly=1","cpu_percent":80.0,"exe":"/app","functions":4,"id":"id",)"
              R"("reason":"why","root":"handle","speedup":1.5,"state":"tuned","trials":17,"uid":33}],)"
              R"("version":1})");
    EXPECT_EQ(status_to_json(status_from_json(json)), json);
    EXPECT_EQ(status_from_json(status_to_json({.sections = {{.speedup = NAN}}})).sections.at(0).speedup, 1);
    EXPECT_THROW(status_from_json("{}"), Error);
}

} // namespace
} // namespace halo::bus
