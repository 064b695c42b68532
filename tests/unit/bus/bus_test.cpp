#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/service.hpp"
#include "bus/status_json.hpp"
#include "tests/unit/bus/manual.hpp"
#include "tests/unit/bus/peer.hpp"

#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <list>
#include <regex>
#include <thread>

namespace halo::bus {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Accounts that every Debian system has.
constexpr uid_t owner = 1;
constexpr uid_t stranger = 65534;

struct Recorder : Control {
    [[nodiscard]] Status status() const override {
        ++statuses;
        Status status{
            .policies = {"secret.toml"},
            .config_errors = {"secret.toml:1"},
            .processes = {{.pid = 10, .uid = 0, .exe = "/bad\xff\xEF\xBF\xBE"}, {.pid = 11, .uid = stranger}},
            .sections = {{.id = "of root", .uid = 0}},
            .ended = {{.exe = "/secret"}},
            .quarantined = {{.exe = "/secret"}, {.uid = stranger, .exe = "/own"}},
            .fleet = FleetStatus{"secret host", "secret host is down"},
            .gains = {{.exe = "/secret"}}};
        status.sections.insert(status.sections.end(), more_sections.begin(), more_sections.end());
        return status;
    }
    void rule(const std::string& id, Decree::Kind kind, bool for_fleet) override {
        calls.push_back(fmt::format("rule {} {} {}", id, static_cast<int>(kind), for_fleet));
    }
    std::optional<SectionStory> story(const std::string& id, uid_t caller, bool sees_all) override {
        const auto uid = static_cast<uid_t>(std::stoul(id));
        if (uid != caller && !sees_all)
            return std::nullopt;
        return SectionStory{.section = {.uid = uid},
                            .notes = {{.kind = Note::Kind::Constant, .values = {4711}}}};
    }
    Report report(std::optional<uid_t> only) override {
        std::this_thread::sleep_for(report_takes);
        return {.status = status(), .programs = {{.exe = only ? std::to_string(*only) : "all"}}};
    }
    std::vector<Change> take_changes() override { return std::exchange(changes, {}); }
    void pause() override { calls.emplace_back("pause"); }
    void resume() override { calls.emplace_back("resume"); }
    void revert(const std::string& target) override { calls.push_back("revert " + target); }
    void forget(const std::string& exe) override { throw Error("nothing is stored about {}\xff", exe); }
    Regions attach(std::string_view token) override {
        ++attaches;
        if (token != "secret")
            throw Error("unknown token");
        return {Descriptor::in_memory("arena", "arena"), Descriptor::in_memory("ring", "ring")};
    }

    std::vector<std::string> calls;
    std::vector<Change> changes;
    mutable int statuses = 0;
    int attaches = 0;
    Seconds report_takes{};
    std::vector<SectionStatus> more_sections;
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
              <allow send_type="method_return"/> <allow send_type="error"/> <allow send_type="signal"/>
            </policy>
            <policy user="root">
              <allow own="org.freedesktop.PolicyKit1"/> <allow send_destination="org.freedesktop.PolicyKit1"/>
            </policy>
            <include>)" SOURCE_DIRECTORY "/packaging/org.halo.Halo1.conf</include></busconfig>";
        start_bus();
        service.emplace(engine, options);
    }

    void TearDown() override {
        authority.reset();
        peers.clear();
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
            kill(pid, SIGCONT);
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

    Peer& connect(uid_t uid) { return peers.emplace_back(socket, uid); }

    void serve_until(const std::function<bool()>& condition) {
        for (const Time started = Clock::now(); !condition(); usleep(200)) {
            if (Clock::now() > started + 60s)
                throw Error("gave up waiting");
            service->step(now);
            for (Peer& peer : peers)
                peer.process();
            if (authority)
                authority->process();
        }
    }

    /// Waits for the peer's message with this number, counted from 1.
    std::string heard(const Peer& peer, std::size_t number) {
        serve_until([&] { return peer.heard.size() >= number; });
        return peer.heard[number - 1];
    }

    std::string question(std::size_t index) {
        serve_until([&] { return authority->questions.size() > index; });
        return authority->questions[index];
    }

    void wait_for_the_connection() {
        serve_until([&] { return now += 100ms, service->wanted().fd >= 0; });
    }

    const fs::path directory = fmt::format("/tmp/halo bus,{}", getpid());
    const fs::path socket = directory / "socket";
    Recorder engine;
    const ServiceOptions options{socket, owner, [this] { engine.calls.emplace_back("reload"); }};
    std::optional<Service> service;
    std::list<Peer> peers;
    std::optional<Authority> authority;
    pid_t bus_pid = 0;
    Time now = Clock::now();
};

TEST_F(Bus, UsersSeeOnlyTheirOwn) {
    for (const uid_t uid : {uid_t{0}, owner}) {
        const Status all = status_from_json(ask(uid, "Status"));
        EXPECT_EQ(all.processes.size(), 2);
        EXPECT_EQ(all.processes.at(0).exe, "/bad\uFFFD\xEF\xBF\xBE");
        EXPECT_EQ(all.sections.size(), 1);
        EXPECT_FALSE(all.partial);
    }
    const Status own = status_from_json(ask(stranger, "Status"));
    EXPECT_THAT(own.processes, ElementsAre(testing::Field(&ProcessStatus::pid, 11)));
    EXPECT_THAT(own.sections, IsEmpty());
    EXPECT_THAT(own.quarantined, ElementsAre(testing::Field(&Quarantine::exe, "/own")));
    EXPECT_EQ(own.config_errors.size(), 1);
    EXPECT_TRUE(own.fleet->trouble);
    EXPECT_TRUE(own.partial);
    EXPECT_THAT(status_to_json(own), testing::Not(HasSubstr("secret")));
}

TEST_F(Bus, SampledValuesAreForTheirUserAndRoot) {
    const std::string section = std::to_string(stranger);
    for (const uid_t uid : {uid_t{0}, stranger})
        EXPECT_THAT(story_from_json(ask(uid, "Show", section)).notes.at(0).values, ElementsAre(4711));
    EXPECT_THAT(ask(owner, "Show", section), AllOf(HasSubstr(R"("withheld":true)"), Not(HasSubstr("4711"))));
    EXPECT_THAT(ask(stranger, "Show", "0"), HasSubstr("no section that you may see"));
}

TEST_F(Bus, UsersGetReportsOfTheirOwnAndNotAllTheTime) {
    EXPECT_EQ(report_from_json(ask(0, "Report")).programs.at(0).exe, "all");
    engine.report_takes = 600ms;
    const std::string own = ask(stranger, "Report");
    EXPECT_EQ(report_from_json(own).programs.at(0).exe, std::to_string(stranger));
    EXPECT_THAT(own, testing::Not(HasSubstr("secret")));
    engine.report_takes = {};
    EXPECT_THAT(ask(stranger, "Report"), HasSubstr("too long on users' reports"));
    EXPECT_THAT(ask(0, "Report"), HasSubstr("programs"));
    now += 1h;
    EXPECT_THAT(ask(stranger, "Report"), HasSubstr("programs"));
}

TEST_F(Bus, ControlNeedsRootOrTheOwner) {
    for (const char* method : {"Pause", "Resume", "Reload"})
        EXPECT_THAT(ask(stranger, method), HasSubstr("use sudo"));
    for (const char* method :
         {"Revert", "Forget", "Pin", "Ban", "Lift", "PinInFleet", "BanInFleet", "LiftInFleet"})
        EXPECT_THAT(ask(stranger, method, "/a"), HasSubstr("use sudo"));
    EXPECT_THAT(engine.calls, IsEmpty());

    EXPECT_EQ(ask(0, "Pause") + ask(owner, "Resume") + ask(0, "Revert", "7") + ask(owner, "Reload"), "");
    EXPECT_EQ(ask(0, "Pin", "a") + ask(0, "BanInFleet", "b"), "");
    EXPECT_THAT(engine.calls,
                ElementsAre("pause", "resume", "revert 7", "reload", "rule a 0 false", "rule b 1 true"));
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
    engine.changes.resize(1);
    now = service->step(now);
    EXPECT_THAT(engine.changes, IsEmpty());
    now = service->step(now);

    start_bus();
    wait_for_the_connection();
    EXPECT_EQ(ask(0, "Pause"), "");
}

TEST_F(Bus, ThereIsOneDaemonOrNone) {
    EXPECT_THAT([&] { Service(engine, options).step(now); },
                testing::ThrowsMessage<Error>(HasSubstr("another halod is running")));
    service.reset();
    EXPECT_THROW(call(socket, "Status"), NoDaemon);
}

TEST_F(Bus, NeverWaitsForAStoppedBus) {
    Peer& root = connect(0);
    while (service->step(now) <= now) {
    }
    root.send("Pause");
    pollfd arrived = service->wanted();
    poll(&arrived, 1, -1);
    kill(bus_pid, SIGSTOP);
    // It cannot learn who calls, and has more to announce than a socket holds.
    engine.changes.assign(2000, {.section = std::string(16384, 'x')});
    service->step(now);
    EXPECT_THAT(engine.calls, IsEmpty());
    EXPECT_NE(service->wanted().events & POLLOUT, 0);
    kill(bus_pid, SIGCONT);
    serve_until([&] { return !engine.calls.empty(); });

    kill(bus_pid, SIGSTOP);
    engine.changes.assign(2000, {.section = std::string(16384, 'x')});
    service->step(now);
    service.reset();
}

TEST_F(Bus, NeverWaitsForANewBusThatIsSilent) {
    stop_bus();
    now = service->step(now);
    start_bus();
    kill(bus_pid, SIGSTOP);
    for (int turn = 0; turn < 10; ++turn)
        now = service->step(now);
    EXPECT_LT(service->wanted().fd, 0);
    kill(bus_pid, SIGCONT);
    wait_for_the_connection();
}

TEST_F(Bus, AnyoneHearsOfSwapsAndReverts) {
    Peer& listener = connect(stranger);
    listener.listen();
    engine.changes = {{Change::Kind::Swapped, "1a"}, {Change::Kind::Reverted, "2b"}};
    heard(listener, 2);
    EXPECT_THAT(listener.heard, ElementsAre("Swapped 1a", "Reverted 2b"));
}

TEST_F(Bus, PolkitDecidesWhoElseMayControl) {
    authority.emplace(socket);
    Peer& user = connect(stranger);
    user.send("Pause");
    EXPECT_EQ(question(0), "system-bus-name name=" + user.unique_name + " org.halo.Halo1.manage 0");
    authority->answer(0, false, true);
    EXPECT_THAT(heard(user, 1), HasSubstr("InteractiveAuthorizationRequired"));

    user.send("Pause", nullptr, true);
    EXPECT_THAT(question(1), testing::EndsWith("manage 1"));
    authority->answer(1, false);
    EXPECT_THAT(heard(user, 2), AllOf(HasSubstr("AccessDenied"), HasSubstr("use sudo")));
    EXPECT_THAT(engine.calls, IsEmpty());

    user.send("Revert", "7", true);
    question(2);
    authority->answer(2, true);
    EXPECT_EQ(heard(user, 3), "");
    EXPECT_THAT(engine.calls, ElementsAre("revert 7"));
}

TEST_F(Bus, PolkitDecidesWhoElseSeesAllButNeverAsksForAPassword) {
    authority.emplace(socket);
    Peer& user = connect(stranger);
    for (const bool authorized : {false, true}) {
        user.send("Status", nullptr, true);
        EXPECT_THAT(question(authorized), testing::EndsWith("org.halo.Halo1.inspect 0"));
        authority->answer(authorized, authorized, !authorized);
        EXPECT_EQ(status_from_json(heard(user, authorized + 1)).processes.size(), authorized ? 2 : 1);
    }
}

TEST_F(Bus, NobodyWaitsBehindAPassword) {
    authority.emplace(socket);
    Peer& user = connect(stranger);
    for (int call = 0; call < 5; ++call)
        user.send("Pause", nullptr, true);
    EXPECT_THAT(heard(user, 1), HasSubstr("too many calls wait for polkit"));
    user.send("Status");
    EXPECT_TRUE(status_from_json(heard(user, 2)).partial);
    EXPECT_EQ(ask(0, "Resume"), "");
    question(3);
    EXPECT_EQ(authority->questions.size(), 4);

    authority.reset();
    EXPECT_THAT(heard(user, 6), HasSubstr("polkit is absent or did not answer"));
    EXPECT_THAT(engine.calls, ElementsAre("resume"));
}

TEST_F(Bus, TheClientAllowsAPasswordOnlyIfToldTo) {
    authority.emplace(socket);
    for (const bool allowed : {false, true}) {
        pid_t pid = 0;
        const Descriptor output = start(pid, [&] {
            if (setuid(stranger) == 0)
                call(socket, "Pause", {}, 60s, allowed);
        });
        EXPECT_THAT(question(allowed), testing::EndsWith(allowed ? "manage 1" : "manage 0"));
        authority->answer(allowed, true);
        serve_until([&] { return waitpid(pid, nullptr, WNOHANG) == pid; });
    }
}

TEST_F(Bus, StatusIsRationedForEachUserAndForAll) {
    const auto flood = [&](uid_t uid) {
        const int before = engine.statuses;
        // A new connection earns nothing.
        for (int connection = 0; connection < 3; ++connection) {
            Peer& peer = connect(uid);
            for (int call = 1; call <= 10; ++call) {
                peer.send("Status");
                EXPECT_THAT(heard(peer, call), AnyOf(HasSubstr("version"), HasSubstr("LimitsExceeded")));
            }
        }
        return engine.statuses - before;
    };
    for (const uid_t uid : {2, 3, 4, 5, 6})
        EXPECT_EQ(flood(uid), 20);
    EXPECT_EQ(flood(stranger), 0);
    EXPECT_EQ(flood(0), 30);
    now += 1s;
    EXPECT_EQ(flood(2), 10);
}

TEST_F(Bus, AConnectionGetsOneGuessAtAToken) {
    Peer& guesser = connect(stranger);
    for (int call = 0; call < 100; ++call)
        guesser.send("Attach", "guess");
    Peer& process = connect(stranger);
    process.send("Attach", "secret");
    EXPECT_EQ(heard(process, 1), "hh");
    heard(guesser, 100);
    EXPECT_THAT(guesser.heard, Each(HasSubstr("token")));
    EXPECT_EQ(engine.attaches, 2);
}

TEST_F(Bus, LongArgumentsAreRefused) {
    for (const char* method : {"Attach", "Revert", "Forget"})
        EXPECT_THAT(ask(0, method, std::string(1 << 20, 'x')), HasSubstr("over the limit of 4095 bytes"));
    EXPECT_THAT(engine.calls, IsEmpty());
    EXPECT_EQ(engine.attaches, 0);
}

TEST_F(Bus, NoNameMakesTheStatusTooLargeForTheBus) {
    engine.more_sections = {{.root = std::string(40 << 20, 'x')}};
    EXPECT_EQ(status_from_json(ask(0, "Status")).sections.at(1).root.size(), 4096);
    engine.more_sections.assign(1400, {.root = std::string(4096, 1)});
    EXPECT_THAT(ask(0, "Status"), HasSubstr("over the limit of 30 MiB"));
}

TEST_F(Bus, IntrospectionAgreesWithTheManual) {
    Peer& user = connect(stranger);
    user.send("Introspect");
    const std::string xml = heard(user, 1);
    std::istringstream lines(xml.substr(xml.find("<interface name=\"org.halo.Halo1\">")));
    Set members;
    std::string name;
    std::string lists[2]; // in and out
    for (std::string line; std::getline(lines, line);) {
        if (std::smatch found;
            std::regex_search(line, found, std::regex(R"re(<(method|signal) name="(\w+)")re"))) {
            name = found[2];
        } else if (std::regex_search(line, found, std::regex(R"re(<arg type="(\w+)"(?: name="(\w+)")?)re"))) {
            std::string& list = lists[line.find("\"out\"") != line.npos];
            list += fmt::format("{}{} {}", list.empty() ? "" : ", ", found.str(1), found.str(2));
        } else if (std::regex_search(line, std::regex("</(method|signal)>"))) {
            members.insert(
                fmt::format("{}({}){}", name, lists[0], lists[1].empty() ? "" : " -> (" + lists[1] + ")"));
            lists[0] = lists[1] = "";
        }
    }
    EXPECT_EQ(members.size(), 18);
    EXPECT_EQ(members, all_of(manual(), R"(`([A-Z]\w+\([^`]*)`)"));
}

TEST(Polkit, TheActionsAreDeclaredAndDocumented) {
    const Set actions{manage_action, inspect_action};
    EXPECT_EQ(
        all_of(read_file(SOURCE_DIRECTORY "/packaging/polkit/org.halo.Halo1.policy"), "<action id=\"(.*)\">"),
        actions);
    EXPECT_EQ(all_of(manual(), R"(`(org\.halo\.Halo1\.[a-z]+)`)"), actions);
}

} // namespace
} // namespace halo::bus
