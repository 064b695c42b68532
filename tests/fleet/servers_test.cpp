// Which server a daemon will talk to, and what others can see of that.

#include "base/clock.hpp"
#include "tests/fleet/postgres.hpp"
#include "tests/system/fixture.hpp"

#include <sys/wait.h>

namespace halo {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Servers : public SystemTest {
protected:
    /// Runs a daemon until it has made its tables or is in trouble, and returns the trouble. In its mount
    /// namespace, the name `db` stands for loopback.
    std::string join(const Postgres& server, const std::string& url, const std::string& variables = "") {
        server.sql("drop table if exists halo_version");
        const pid_t run = spawn(
            fmt::format("echo '127.0.0.1 db other' > hosts; exec unshare --mount sh -c 'mount --bind hosts "
                        "/etc/hosts && exec env {} haloctl run --state state --set \"fleet.url={}\" -- "
                        "sleep 100'",
                        variables, url),
            "log");
        std::optional<std::string> trouble;
        for (const Time end = Clock::now() + 60s; !trouble && Clock::now() < end;) {
            if (!server.sql("select to_regclass('halo_version')").empty())
                trouble = "";
            else if (status_of("haloctl --state state status") == 0)
                trouble = status().fleet.value().trouble;
        }
        kill(run, SIGTERM);
        waitpid(run, nullptr, 0);
        return trouble.value_or("it neither joined nor failed");
    }

    static std::string at(const std::string& host, const Postgres& server) {
        return fmt::format("postgresql://guest@{}:{}/postgres", host, server.port());
    }
};

TEST_F(Servers, OneAcrossANetworkMustProveItsName) {
    Postgres server;
    EXPECT_THAT(join(server, at("db", server)), AllOf(HasSubstr("SSL"), HasSubstr("halo-fleet(7)")));
    EXPECT_EQ(join(server, at("db", server) + "?sslmode=disable"), "");
    EXPECT_EQ(join(server, at("db", server), "PGSSLMODE=prefer"), "");

    const std::string certificate = server.serve_tls("db");
    EXPECT_THAT(join(server, at("db", server)), HasSubstr("certificate verify failed"));
    EXPECT_THAT(join(server, at("other", server) + "?sslrootcert=" + certificate),
                HasSubstr("does not match"));
    EXPECT_EQ(join(server, at("db", server) + "?sslrootcert=" + certificate), "");
}

TEST_F(Servers, TheWritableOneIsPicked) {
    const Postgres standby;
    const Postgres primary;
    standby.sql("alter user guest set default_transaction_read_only = on");
    EXPECT_EQ(join(primary, at(fmt::format("127.0.0.1:{},127.0.0.1", standby.port()), primary)), "");
}

TEST_F(Servers, NoMistakeInACommandShowsAPassword) {
    for (const char* command : {"haloctl status --set fleet.url=postgresql://halo:secret@db",
                                "haloctl run --sett=fleet.url=postgresql://db?password=secret -- true",
                                "haloctl run --set budget.cpu=postgresql://halo:se@secret@db -- true",
                                BUILD_DIRECTORY "/lib/halo/halod fleet.url=postgresql://halo:secret@db"})
        EXPECT_THAT(sh(fmt::format("! {}", command)), AllOf(HasSubstr("***"), Not(HasSubstr("secret"))));
}

} // namespace
} // namespace halo
