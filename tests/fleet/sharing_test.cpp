// Profiles and jobs on their way between whole daemons.

#include "tests/fleet/postgres.hpp"
#include "tests/system/fixture.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <thread>

namespace halo {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Beside the daemon of the program, there is another host that runs nothing.
class Sharing : public SystemTest {
protected:
    void TearDown() override {
        if (other_daemon != 0)
            kill(other_daemon, SIGCONT);
        sh("touch over; while test -e running; do sleep 0.05; done");
        SystemTest::TearDown();
    }

    void start_other(const std::string& options = "") {
        sh(fmt::format(
            "touch running; (haloctl run --state other {} {} -- sh -c 'until test -e over; do sleep "
            "0.1; done' || true; rm running) >other.log 2>&1 &",
            joining, options));
        sh("timeout 30 sh -c 'until haloctl --state other status >/dev/null 2>&1; do sleep 0.05; done'");
        other_daemon = other_status().at("pid");
    }
    nlohmann::json other_status() {
        return nlohmann::json::parse(sh("haloctl --state other status --json")).at("daemon");
    }
    /// Returns the options of a host that trusts it.
    std::string start_compile_host() {
        start_other("--set fleet.compile=true");
        sh(fmt::format("timeout 30 sh -c 'until psql {} -Atc \"table halo_compilers\" 2>/dev/null | grep -q "
                       ".; do sleep 0.05; done'",
                       server.url()));
        const std::string key = other_status().at("fleet").at("key");
        return fmt::format("{} --set tune.strategy=jit-once --set fleet.compilers={}", joining, key);
    }
    unsigned served() { return other_status().at("fleet").at("jobs_served"); }

    Postgres server;
    std::string joining = "--set fleet.url=" + server.url();
    pid_t other_daemon = 0;
};

TEST_F(Sharing, OnlyThoseWhoHaveTheFileCanReadItsProfile) {
    build_file("profiled.c", "-O2 -g");
    start("./app", joining);
    wait_for_winner();
    wait_for("the profile to be sent",
             [&] { return server.sql("select count(*) from halo_parcels") == "1"; });
    const std::string comment = "# pooled 1 profile(s) of this host and 0 of other hosts\n";
    const std::string own = control("export-profile app 2>/dev/null");
    ASSERT_THAT(own, AllOf(StartsWith(comment), HasSubstr("usual")));
    EXPECT_THAT(server.sql("select shelf, label, digest, encode(content, 'escape') from halo_parcels"),
                AllOf(Not(HasSubstr("usual")), Not(HasSubstr(sh("sha256sum app").substr(0, 64)))));

    start_other();
    // A copy counts for another host, and a forgery for none.
    server.sql("insert into halo_parcels select shelf, 'copy', digest, part, parts, content, expires from "
               "halo_parcels");
    server.sql("insert into halo_parcels select shelf, 'forged', encode(sha256('main:1:1\n'), 'hex'), 0, 1, "
               "'main:1:1\n', expires from halo_parcels limit 1");
    const std::string text = own.substr(comment.size());
    EXPECT_THAT(sh("cp app copy; haloctl --state other export-profile copy -o copy.prof 2>&1"),
                HasSubstr("0 profile(s) of this host and 2 of other hosts"));
    EXPECT_THAT(read("copy.prof"), testing::EndsWith("hosts\n" + text + text));
    EXPECT_THAT(
        sh("clang-22 -O2 -g -Werror -fprofile-sample-use=copy.prof -S -emit-llvm \"$P/profiled.c\" -o -"),
        HasSubstr("!\"VP\""));
    EXPECT_THAT(sh("echo >>copy; ! haloctl --state other export-profile copy 2>&1"),
                HasSubstr("nothing is stored"));

    server.stop();
    EXPECT_THAT(control("export-profile app 2>/dev/null"),
                AllOf(StartsWith("# the profiles of other hosts are missing: "), testing::EndsWith(text)));
    EXPECT_THAT(sh("! haloctl --state other export-profile app 2>&1"), HasSubstr("the fleet cannot be used"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Sharing, ACompileHostMakesTheCodeOnceForLikeHosts) {
    const std::string trusting = start_compile_host();
    build("$CC -O2 \"$P/divide.c\" $SUBJECT -o app; [ $CC != halo-cc ] || { $CC -O2 -fhalo-split "
          "\"$P/divide.c\" $SUBJECT -o app && halo-split app; }");
    ASSERT_TRUE(std::filesystem::exists(directory / "app.halo"));
    start("./app", trusting + " --set fleet.profiles=false");
    wait_for_winner();
    const unsigned jobs = status().fleet.value().jobs_sent;
    EXPECT_GE(jobs, 4U);
    EXPECT_EQ(served(), jobs);
    EXPECT_THAT(control("status"), HasSubstr("jobs compiled elsewhere"));
    ASSERT_EQ(finish(), 0);

    sh("rm -r state");
    start("./app", trusting);
    wait_for_winner();
    EXPECT_EQ(status().fleet.value().jobs_sent, jobs);
    // Only the job that reads the new counts to the last digit is another.
    EXPECT_EQ(served(), jobs + 1);
    ASSERT_EQ(finish(), 0);

    // Its results for these jobs are no longer as it signed them.
    server.sql(
        "update halo_parcels set content = content || 'x', digest = encode(sha256(content || 'x'), 'hex') "
        "where length(label) = 64");
    sh("rm -r state");
    start("./app", trusting);
    wait_for_winner();
    EXPECT_THAT(log(), HasSubstr("lacks the signature"));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Sharing, ALostCompileHostCostsOneJob) {
    const std::string trusting = start_compile_host();
    kill(other_daemon, SIGSTOP);
    build_file("divide.c");
    server.sql("update halo_compilers set seen = now() + interval '9 s'");
    start("./app", trusting);
    wait_for("a job", [&] { return server.sql("select count(*) from halo_jobs") == "1"; });
    std::this_thread::sleep_for(1s);
    server.sql("update halo_compilers set seen = now() - interval '11 s'");
    wait_for_winner();
    EXPECT_EQ(server.sql("select count(*) from halo_jobs"), "1");
    EXPECT_EQ(status().fleet.value().jobs_sent, 0U);
    EXPECT_THAT(control("status"), HasSubstr("this host compiles for itself: no host with a key"));
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
