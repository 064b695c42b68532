// halod's side of the fleet, against the real relay and a real server, and against bad ones of each.

#include "base/digest.hpp"
#include "base/socket_address.hpp"
#include "fleet/client.hpp"
#include "fleet/host_id.hpp"
#include "policy/fleet_url.hpp"
#include "tests/fleet/loopback.hpp"
#include "tests/fleet/postgres.hpp"
#include "tests/system/shell.hpp"

#include <unistd.h>

#include <csignal>
#include <deque>
#include <fstream>
#include <set>

namespace halo::fleet {
namespace {

using namespace testing;

const std::string relay_program = BUILD_DIRECTORY "/lib/halo/halo-fleet";
const std::string subject = "a section'); drop table halo_findings; -- \xff";
const Configuration tiled{{"polly", 1}, {"polly.tile", 64}};
const Configuration jammed{{"jam", 4}};

/// The hosts' clock runs only while none waits for an answer, so none loses patience on a slow machine.
class Hosts : public ShellTest {
protected:
    void SetUp() override {
        if (geteuid() != 0)
            GTEST_SKIP() << "changing to the relay's user needs root";
    }

    Client& add_host(const std::string& url, const std::filesystem::path& socket = {}) {
        const auto state = directory / std::to_string(hosts.size());
        std::filesystem::create_directory(state);
        hosts.emplace_back(Relay{relay_program, socket}, state).configure(fleet_at(url));
        return hosts.back();
    }

    void until(const std::string& what, const std::function<bool()>& condition) {
        for (const Time deadline = Clock::now() + 60s; !condition();) {
            if (Clock::now() > deadline)
                throw Error("gave up waiting for {}; the last host's trouble: {}", what,
                            trouble(hosts.back()));
            std::vector<pollfd> waiting;
            for (Client& host : hosts) {
                host.step(now);
                if (host.is_busy())
                    waiting.push_back(host.wanted());
            }
            poll(waiting.data(), waiting.size(), 1);
            if (waiting.empty())
                now += 100ms;
        }
    }

    void flush(Client& host) {
        until("an empty queue", [&] { return host.status()->queued == 0; });
    }
    Advice advice(Client& host) {
        until("advice", [&] { return host.consult(subject).has_value(); });
        return *host.consult(subject);
    }
    static std::string trouble(const Client& host) { return host.status()->trouble.value_or(""); }
    std::string first_trouble(Client& host) {
        until("trouble", [&] { return !trouble(host).empty(); });
        return trouble(host);
    }
    /// The children of this process that go by the relay's name.
    std::vector<pid_t> relays() {
        std::istringstream list(sh(fmt::format("pgrep -x -P {} halo-fleet || true", getpid())));
        return {std::istream_iterator<pid_t>(list), {}};
    }

    std::deque<Client> hosts;
    Time now = Clock::now();
};

TEST_F(Hosts, EightThatStartTogetherSplitTheSearchAndPoolTheirFindings) {
    const Postgres server;
    const double speedups[] = {7, 2.0, 2.1, 2.2, 2.3, 2.4, 0.1, 9000};
    for (const double speedup : speedups) {
        Client& host = add_host(server.url());
        host.report(subject, {tiled, 5000});
        host.report(subject, {tiled, speedup});
    }
    hosts[7].report(subject, {jammed, 3});
    hosts[7].report("another section", {{}, 4});
    std::set<unsigned> places;
    const auto count_to = [&](unsigned searching) {
        places.clear();
        for (unsigned i = 0; i < searching; ++i) {
            EXPECT_THAT(trouble(hosts[i]), AnyOf("", HasSubstr("timeout")));
            if (const auto known = hosts[i].consult(subject); known && known->hosts == searching)
                places.insert(known->place);
        }
        return places.size() == searching;
    };
    until("eight places", [&] { return count_to(8); });
    EXPECT_EQ(*places.rbegin(), 7);

    // Those that have stopped asking count no more, but what they found does.
    until("three places", [&] { return count_to(3); });
    EXPECT_THAT(advice(hosts[0]).findings, ElementsAre(Finding{jammed, 3}, Finding{tiled, 2.2}));
    hosts[7].report(subject, {jammed, 0.5});
    until("the correction", [&] { return advice(hosts[0]).findings.back() == Finding{jammed, 0.5}; });

    // A host that has crashed says no goodbye.
    server.sql(fmt::format("insert into halo_searchers values ('{}', '0', now() - interval '6 s')",
                           digest(subject)));
    hosts[2].withdraw();
    until("two places", [&] { return count_to(2); });

    EXPECT_EQ(server.sql("select count(*) from halo_version"), "1");
    EXPECT_EQ(server.sql("select subject, host, configuration from halo_findings where speedup = 7"),
              fmt::format(R"({}|{}|{{"polly":1,"polly.tile":64}})", digest(subject), read("0/fleet-host")));
}

TEST_F(Hosts, PinsAndBansReachTheOthersAlsoInTheTablesOfAnEarlierRelease) {
    const Postgres server;
    Client& host = add_host(server.url());
    until("the tables", [&] { return host.take_rulings().has_value(); });
    server.sql("drop table halo_rulings, halo_parcels, halo_jobs, halo_compilers");
    Client& other = add_host(server.url());
    const auto expect_heard = [&](const RulingMap& rulings) {
        flush(other);
        until("the rulings", [&] { return host.take_rulings() == rulings; });
    };
    other.publish(subject, {Decree::Kind::Pin, tiled});
    other.publish(subject, {Decree::Kind::Pin, jammed});
    other.publish(subject, {Decree::Kind::Ban, {}});
    expect_heard({{digest(subject), {jammed, {Configuration()}}}});

    server.sql(fmt::format("insert into halo_rulings values ('{}', 'nonsense', true), ('x', '{{}}', true)",
                           digest(subject)));
    other.publish(subject, {Decree::Kind::Ban, jammed});
    expect_heard({{digest(subject), {std::nullopt, {Configuration(), jammed}}}});
    other.publish(subject, {Decree::Kind::Lift});
    expect_heard({});
}

TEST_F(Hosts, FindingsWaitInABoundedQueueWhileTheServerIsDown) {
    Postgres server;
    Client& host = add_host(server.url());
    Client& other = add_host(server.url());
    other.report(subject, {jammed, 3});
    until("company", [&] {
        other.consult(subject);
        return advice(host) == Advice{{{jammed, 3}}, 2, advice(host).place};
    });

    server.stop();
    until("a refusal", [&] {
        host.consult(subject);
        return Value(trouble(host), HasSubstr("Connection refused"));
    });
    EXPECT_EQ(advice(host), (Advice{{{jammed, 3}}, 1, 0}));
    for (int i = 1100; i > 0; --i)
        host.report(subject, {{{"inline", i}}, i / 1000.0});
    host.report(subject, {tiled, NAN});
    EXPECT_EQ(host.status()->queued, Client::queue_limit);
    EXPECT_EQ(host.status()->dropped, 1101 - Client::queue_limit);

    server.start();
    flush(host);
    EXPECT_EQ(trouble(host), "");
    // The subject is full too, and the one finding of the other host outlasts many of this one's.
    EXPECT_EQ(server.sql("select count(*), min(speedup), max(speedup) from halo_findings"), "1024|0.078|3");
    until("the best findings", [&] { return advice(other).findings.size() == Advice::most_findings; });
    EXPECT_EQ(advice(other).findings.front().speedup, 1.1);
}

TEST_F(Hosts, AServerThatHangsIsGivenUpAndTriedAgain) {
    const Postgres server;
    Client& host = add_host(server.url());
    advice(host);
    until("a quiet line", [&] { return !host.is_busy(); });
    const pid_t backend =
        std::stoi(server.sql("select pid from pg_stat_activity where application_name = 'halo-fleet'"));
    kill(backend, SIGSTOP);
    host.report(subject, {tiled, 2});
    host.step(now);
    host.step(now += patience_for({}));
    EXPECT_THAT(trouble(host), HasSubstr("no answer within 5 s"));
    EXPECT_EQ(host.status()->queued, 1);
    EXPECT_THAT(relays(), IsEmpty());
    kill(backend, SIGCONT);
    flush(host);
    EXPECT_EQ(server.sql("select speedup from halo_findings"), "2");

    const Loopback mute;
    listen(mute.socket.get(), 1);
    host.configure(fleet_at(fmt::format("postgresql://127.0.0.1:{}/halo", mute.port)));
    EXPECT_THAT(first_trouble(host), HasSubstr("timeout expired"));
    EXPECT_EQ(host.consult(subject), std::nullopt);
}

TEST_F(Hosts, NonsenseIsIgnoredOldRowsExpireAndANewerSchemaIsRefused) {
    const Postgres server;
    add_host(server.url()).report(subject, {tiled, 2});
    flush(hosts[0]);
    server.sql(fmt::format(R"(
        insert into halo_findings select '{0}', 'x', * from (values
            ('{{"a":1}}', 'NaN'::float8), ('{{"b":1}}', 'Infinity'), ('{{"c":1}}', -1), ('{{"d":1e99}}', 2),
            ('{{"e":99999999999}}', 2), ('{{"\u001b[2J":1}}', 2), ('{{"f":"1"}}', 2), ('{{ }}', 2), ('[1]', 2),
            (repeat('[', 99999), 2), ('{{"' || repeat('g', 3000) || '":1}}', 2), ('', 2), ('{1}', 'NaN')) as rows;
        insert into halo_findings values ('old', 'x', '{{}}', 2, now() - interval '91 days');
        insert into halo_searchers select '{0}', 'x' || n, now() + n * interval '0.01 s'
            from generate_series(1, 9999) n)",
                           digest(subject), text_of(tiled)));
    Client& host = add_host(server.url());
    EXPECT_EQ(advice(host), (Advice{{{tiled, 2}}, Advice::most_hosts, 0}));
    EXPECT_THAT(trouble(host), HasSubstr("ignoring 12 finding(s)"));
    EXPECT_EQ(server.sql("select count(*) from halo_findings where subject = 'old'"), "0");

    server.sql("update halo_version set version = 2");
    until("a refusal", [&] { return Value(trouble(hosts[0]), HasSubstr("has schema 2")); });
    EXPECT_THAT(first_trouble(add_host(server.url())), HasSubstr("upgrade Halo on this host"));
    server.sql("drop table halo_version, halo_findings, halo_searchers");
    host.report(subject, {jammed, 3});
    flush(host);
    EXPECT_EQ(server.sql("select configuration from halo_findings"), text_of(jammed));
}

TEST_F(Hosts, EachFormOfAPasswordWorksAndNoneIsShown) {
    const Postgres server;
    for (const std::string& url : {server.url("halo:open-sesame"), server.url("halo:%6Fpen-sesame"),
                                   server.url("halo") + "?pass%77ord=open-sesame"}) {
        advice(add_host(url));
        EXPECT_EQ(hosts.back().status()->server, server.url("halo"));
    }
    setenv("PGPASSWORD", Postgres::password, 1);
    advice(add_host(server.url("halo")));
    unsetenv("PGPASSWORD");
    hosts.clear();

    const Loopback closed;
    const std::pair<std::string, std::string> wrong[] = {
        {fmt::format("postgresql://halo:secret@127.0.0.1:{},{}", closed.port,
                     server.url("").substr(sizeof "postgresql://")),
         "refused; connection"},
        {server.url("halo:secret"), "password authentication failed"},
        {server.url("halo:secret%zz"), "libpq cannot read fleet.url"},
        {server.url("halo") + "?password=a&secret", "libpq cannot read fleet.url"},
        {server.url("halo") + "?sslmode=disable;password=secret", "libpq cannot read fleet.url"},
        {server.url("guest:s%65cret") + "secret", "database \"postgres***\" does not exist"},
    };
    for (const auto& [url, cause] : wrong)
        EXPECT_THAT(first_trouble(add_host(url)), AllOf(HasSubstr(cause), Not(HasSubstr("secret")))) << url;
}

TEST_F(Hosts, TheRelayExistsOnlyWithAUrlAndHasNoPrivileges) {
    Client& host = add_host("");
    host.report(subject, {tiled, 2});
    EXPECT_EQ(host.consult(subject), std::nullopt);
    EXPECT_EQ(host.step(now), Time::max());
    EXPECT_FALSE(host.status());
    EXPECT_THAT(relays(), IsEmpty());
    EXPECT_EQ(sh("ls 0"), "");
    EXPECT_THAT(sh("ldd '" BUILD_DIRECTORY "/lib/halo/halod'"), Not(HasSubstr("libpq")));

    const Loopback closed;
    host.configure(fleet_at(fmt::format("postgresql://halo:secret@127.0.0.1:{}/halo", closed.port)));
    EXPECT_THAT(first_trouble(host), HasSubstr("Connection refused"));
    EXPECT_GT(host.cpu_time(), 0s);
    const pid_t relay = relays().at(0);
    const auto file = [&](const char* name) { return read_file(fmt::format("/proc/{}/{}", relay, name)); };
    EXPECT_THAT(file("status"), AllOf(ContainsRegex("Uid:(\t65532){4}"), ContainsRegex("Gid:(\t65532){4}"),
                                      ContainsRegex("Groups:[\t ]*\n"), ContainsRegex("CapPrm:\t0+\n"),
                                      HasSubstr("NoNewPrivs:\t1")));
    EXPECT_THAT(file("limits"), ContainsRegex("data size +67108864"));
    EXPECT_THAT(file("cmdline") + file("environ"), AllOf(Not(HasSubstr("secret")), Not(HasSubstr("PATH="))));
    EXPECT_EQ(sh(fmt::format("ls /proc/{}/fd", relay)), "0\n1\n2\n");
    EXPECT_THAT(sh("! '" + relay_program + "'"), HasSubstr("never runs as root"));

    kill(relay, SIGKILL);
    until("a new relay", [&] { return Value(relays(), ElementsAre(Ne(relay))); });
    host.configure({});
    EXPECT_THAT(relays(), IsEmpty());
}

// halod cannot signal a relay that systemd started.
TEST_F(Hosts, ARelayEndsWithItsLineWhateverItWaitsFor) {
    const Loopback mute;
    listen(mute.socket.get(), 1);
    const Link link({relay_program});
    link.send(encode(Request{.url = fmt::format("postgresql://127.0.0.1:{}?connect_timeout=0", mute.port)}));
    const Descriptor caller(accept(mute.socket.get(), nullptr, nullptr));
    shutdown(link.descriptor(), SHUT_RDWR);
    pollfd closed{.fd = caller.get(), .events = POLLRDHUP};
    EXPECT_EQ(poll(&closed, 1, 60'000), 1);
}

TEST_F(Hosts, ARelayThatBreaksTheRulesIsDropped) {
    const Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const sockaddr_un address = socket_address(directory / "relay");
    Client& host = add_host("postgresql://unused", address.sun_path);
    EXPECT_THAT(first_trouble(host), HasSubstr("systemctl start halo-fleet.socket"));
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    listen(listener.get(), 1);

    const auto reply = [](const char* findings, const char* hosts = "1", const char* place = "0") {
        return fmt::format(R"({{"trouble":"","findings":{},"hosts":{},"place":{},"ignored":0,"rulings":[]}})",
                           findings, hosts, place);
    };
    const auto trouble_after = [&](const std::vector<std::string>& packets) {
        host.step(now += 1min);
        const Descriptor line(accept(listener.get(), nullptr, nullptr));
        for (const std::string& packet : packets)
            line.write_all(packet);
        for (std::size_t i = 0; i < packets.size(); ++i)
            host.step(now);
        EXPECT_EQ(host.wanted().fd, -1);
        return trouble(host);
    };
    for (const std::string& packet :
         {std::string("\xff"), std::string(60'000, '[') + std::string(60'000, ']'), reply("{}"),
          reply("[[{},1e9]]"), reply("[[{},null]]"), reply(R"([[{"a b":1},2]])"),
          reply(R"([[{"a":1e99},2]])"), reply("[]", "0"), reply("[]", "65"), reply("[]", "2", "2"),
          reply("[]", "2", "-1"), encode(Reply{.advice = {std::vector<Finding>(Advice::most_findings + 1)}})})
        EXPECT_THAT(trouble_after({packet}), HasSubstr("makes no sense")) << packet.substr(0, 100);
    EXPECT_THAT(trouble_after({std::string(packet_limit + 1, ' ')}), HasSubstr("over the limit"));
    EXPECT_THAT(trouble_after({reply("[]"), reply("[]")}), HasSubstr("out of turn"));

    EXPECT_THAT(
        decode_reply(R"({"trouble":"\u001b)" + std::string(9999, 'a') + reply("[]").substr(12)).trouble,
        AllOf(StartsWith("\\x1ba"), SizeIs(Lt(500))));
}

TEST_F(Hosts, TheirNamesAreRandomAndLast) {
    const std::string id = lasting_random(directory / "a", 16);
    EXPECT_THAT(id, MatchesRegex("[0-9a-f]{32}"));
    EXPECT_EQ(lasting_random(directory / "a", 16), id);
    std::ofstream(directory / "b") << "abc";
    const std::string mended = lasting_random(directory / "b", 16);
    EXPECT_THAT(mended, AllOf(MatchesRegex("[0-9a-f]{32}"), Ne(id), Eq(lasting_random(directory / "b", 16))));
}

} // namespace
} // namespace halo::fleet
