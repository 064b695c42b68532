// The host's halod tunes programs in real Podman containers, which have nothing of Halo's mounted.

#include "tests/machine/fixture.hpp"

namespace halo {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;

/// The parameter says whether Podman runs as root or as an ordinary user.
class Podman : public MachineTest, public testing::WithParamInterface<std::string> {
protected:
    // Podman keeps files in these places, and crun wants a unified hierarchy. The mounts are this process's.
    void SetUp() override {
        MachineTest::SetUp();
        if (IsSkipped())
            return;
        build_file("server.c", "-O2 -static");
        sh("for place in /run /dev/shm /var/lib; do mount -t tmpfs none $place; done;"
           "mount -t cgroup2 none /sys/fs/cgroup; install -d -o nobody /run/home;"
           R"(printf '[containers]\ncgroups = "disabled"\nnetns = "none"\ndefault_ulimits = []\n)"
           R"([engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nruntime = "crun"\n' > podman.conf)");
        for (const char* image : {"shop", "mail"})
            sh(fmt::format("touch {0}; tar -c app {0} | {1} import - localhost/{0}:1", image, podman()));
    }

    void TearDown() override {
        const bool has_mounted = machine.has_value();
        MachineTest::TearDown();
        if (has_mounted)
            sh("umount --lazy /run /dev/shm /var/lib /sys/fs/cgroup");
    }

    [[nodiscard]] std::string podman() const {
        return fmt::format("{} env CONTAINERS_CONF={} podman --storage-driver vfs --log-level fatal",
                           GetParam() == "rootless" ? "setpriv --reuid nobody --regid nogroup --clear-groups "
                                                      "env HOME=/run/home XDG_RUNTIME_DIR=/run/home"
                                                    : "",
                           (directory / "podman.conf").string());
    }

    [[nodiscard]] std::string run(const std::string& options, const std::string& image, unsigned site) const {
        return fmt::format("{} run {} -v {}:/board {}:1 /app {}", podman(), options,
                           (directory / "board").string(), image, site);
    }

    /// Waits until `status` lists a process of the container, and has the board's PIDs looked up in there.
    ProcessStatus look_into(const std::string& container) {
        ProcessStatus found;
        wait_for("the container " + container, [&] {
            for (const ProcessStatus& each : status().processes)
                if (each.container == container && each.exe == "/app")
                    found = each;
            return found.pid != 0;
        });
        proc = fmt::format("/proc/{}/root/proc", found.pid);
        return found;
    }

    void match(const std::string& line) {
        machine->configure(
            "policy.d/50-app.toml",
            fmt::format("[match]\n{}\n[tune]\nmax_slowdown = '50%'\nstrategy = 'jit-once'\n", line));
        machine->start_daemon();
    }
};

TEST_P(Podman, APolicyNamesTheContainerThatIsTuned) {
    match("container = 'web-*'");
    launch(run("--name web-1 --read-only --cap-drop all", "shop", 0));
    EXPECT_EQ(look_into("web-1").container_image, "localhost/shop:1");
    wait_for_winner();
    EXPECT_THAT(control("status"), AllOf(HasSubstr("container: web-1; image: localhost/shop:1"),
                                         HasSubstr("/app in localhost/shop:1")));

    sh(run("--detach --name batch", "shop", 2));
    EXPECT_THAT(look_into("batch").reason.value(), HasSubstr("no policy matches"));
    EXPECT_FALSE(runs_new_code(2));
    EXPECT_EQ(finish(), 0);
}

TEST_P(Podman, ReplicasShareAWinnerAndOtherImagesDoNot) {
    match("image = ['shop', 'localhost/mail:*']");
    launch(run("--name first", "shop", 0));
    look_into("first");
    wait_for_winner();

    // Halo is paused, so any new code from here on is the first one's.
    sh(run("--detach --name stranger", "mail", 2));
    EXPECT_EQ(look_into("stranger").uid, look_into("first").uid);
    sh(run("--detach --name replica", "shop", 3));
    look_into("replica");
    wait_for("the winner in the replica", [&] { return runs_new_code(3); });
    EXPECT_TRUE(look_into("stranger").policy);
    EXPECT_FALSE(runs_new_code(2));

    control("resume");
    wait_for_winner({2}, 2);
    EXPECT_THAT(status().gains, SizeIs(2));
    EXPECT_EQ(finish(), 0);
}

INSTANTIATE_TEST_SUITE_P(Owners, Podman, testing::Values("root", "rootless"),
                         [](const auto& each) { return each.param; });

} // namespace
} // namespace halo
