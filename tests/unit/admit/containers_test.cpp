// Each runtime's processes and files, as a made-up /proc shows them.

#include "admit/containers.hpp"
#include "tests/system/shell.hpp"

#include <fmt/core.h>

#include <fstream>

namespace halo {
namespace {

namespace fs = std::filesystem;

const std::string id(64, 'a');
const std::string other_id(64, 'b');

struct Task {
    pid_t parent = 1;
    std::string command = "/app";
    std::string inner_pids; ///< in the namespaces below the host's
    std::string cgroup = "/";
    uid_t uid = 0;
    std::string cwd = "/";
};

class Runtimes : public ShellTest {
protected:
    void SetUp() override {
        write("proc/sys/kernel/random/boot_id", "boot");
        add({.parent = 0, .command = "/sbin/init"});
    }

    void write(const fs::path& file, const std::string& text) {
        fs::create_directories((directory / file).parent_path());
        std::ofstream(directory / file) << text;
    }

    pid_t add(Task task) {
        const fs::path own = fmt::format("proc/{}", ++last_pid);
        write(own / "status", fmt::format("PPid: {}\nUid: {} {}\nNStgid: {} {}\n", task.parent, task.uid,
                                          task.uid, last_pid, task.inner_pids));
        write(own / "stat", fmt::format("1 (x) S {} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 7", task.parent));
        write(own / "cgroup", "0::" + task.cgroup);
        fs::create_symlink(task.command.substr(0, task.command.find(' ')), directory / own / "exe");
        fs::create_symlink(task.cwd, directory / own / "cwd");
        fs::create_symlink(directory, directory / own / "root");
        std::ranges::replace(task.command, ' ', '\0');
        write(own / "cmdline", task.command);
        return last_pid;
    }

    std::optional<Container> container_of(const Task& task) {
        const pid_t pid = add(task);
        return Containers(directory / "proc").of(pid, kernel_facts(pid, directory / "proc"));
    }

    /// Returns its conmon.
    pid_t start_podman(const Task& conmon = {}) {
        write(
            "store/containers.json",
            fmt::format(R"([{{"id": "{}", "image": "1", "metadata": "{{\"image-name\": \"shop\"}}"}}])", id));
        Task task = conmon;
        task.command = fmt::format("/usr/bin/conmon -c {0} -b /store/{0}/userdata -n web", id);
        return add(task);
    }

    Container in_pod(const std::string& container, const std::string& tenant) {
        write(
            fs::path("run/k8s.io") / container / "config.json",
            fmt::format(
                R"({{"annotations": {{"io.kubernetes.cri.container-name": "db", "io.kubernetes.cri.image-name": "shop:1",
                  "io.kubernetes.cri.sandbox-name": "db-0", "io.kubernetes.cri.sandbox-namespace": "{}"}}}})",
                tenant));
        const pid_t shim = add(
            {.command = "/bin/containerd-shim-runc-v2 -namespace k8s.io -id pod", .cwd = "/run/k8s.io/pod"});
        return container_of({shim, "/app", "1",
                             fmt::format("/kubepods.slice/pod12ab.slice/cri-containerd-{}.scope", container)})
            .value();
    }

    pid_t last_pid = 0;
};

TEST_F(Runtimes, AProcessOfTheHostHasNone) {
    EXPECT_FALSE(container_of({.cgroup = "/system.slice/docker-" + id + ".scope"}));
}

TEST_F(Runtimes, KubernetesKeepsItsNamespacesApart) {
    const Container first = in_pod(id, "sales");
    EXPECT_EQ(first.name, "sales/db-0/db");
    EXPECT_EQ(first.image, "shop:1");
    EXPECT_EQ(in_pod(other_id, "sales").realm, first.realm);
    EXPECT_NE(in_pod(other_id, "legal").realm, first.realm);
}

TEST_F(Runtimes, CriO) {
    write(
        "run/" + id + "/userdata/config.json",
        R"({"annotations": {"io.kubernetes.cri-o.ImageName": "shop:1", "io.kubernetes.cri-o.ImageRef": "1"}})");
    const pid_t conmon =
        add({.command = fmt::format(
                 "/usr/libexec/crio/conmon -b /run/{0}/userdata -c {0} -n k8s_db_db-0_sales_12ab_0", id)});
    const Container container = container_of({conmon, "/app", "1"}).value();
    EXPECT_EQ(container.name, "sales/db-0/db");
    EXPECT_EQ(container.image, "shop:1");
}

TEST_F(Runtimes, Docker) {
    write("run/moby/" + id + "/config.json",
          fmt::format(R"({{"mounts": [{{"source": "proc"}}, {{"source": "/data/containers/{}/hostname"}}]}})",
                      id));
    write("data/containers/" + id + "/config.v2.json",
          R"({"Name": "/web", "Image": "sha256:1", "Config": {"Image": "shop"}})");
    const pid_t shim =
        add({.command = "/bin/containerd-shim-runc-v2 -namespace moby -id " + id, .cwd = "/run/moby/" + id});
    const Container container = container_of({shim, "/app", "1", "/docker/" + id + "/" + other_id}).value();
    EXPECT_EQ(container.name, "web");
    EXPECT_EQ(container.image, "shop");
}

TEST_F(Runtimes, NeitherAContainerNorAUserCanPoseAsAnother) {
    const std::string realm = container_of({start_podman(), "/app", "1"})->realm;
    const pid_t outer = add({.command = "/usr/bin/conmon -c " + other_id + " -b /missing -n outer"});
    const Container nested = container_of({start_podman({.parent = outer})}).value();
    EXPECT_EQ(nested.name, "outer");
    EXPECT_NE(nested.realm, realm);

    const Container posed = container_of({start_podman({.uid = 4242}), "/app", "1"}).value();
    EXPECT_EQ(posed.image, "");
    EXPECT_NE(posed.realm, realm);
}

TEST_F(Runtimes, OneWithDamagedFilesSharesNothing) {
    const pid_t conmon = start_podman();
    for (const char* text : {"", "[", "7", R"([{"id": 7}])", R"({"id": []})"}) {
        write("store/containers.json", text);
        const Container container = container_of({conmon, "/app", "1"}).value();
        EXPECT_TRUE(container.is_undescribed) << text;
        EXPECT_THAT(container.realm, testing::HasSubstr(id));
    }
}

TEST_F(Runtimes, OtherSandboxesShareOnlyWithinACgroupOfTheirOwn) {
    const auto realm_of = [&](const Task& task) { return container_of(task).value().realm; };
    const Task machine{.inner_pids = "1", .cgroup = "/machine.slice/box.scope"};
    EXPECT_EQ(realm_of(machine), realm_of(machine));
    EXPECT_NE(realm_of(machine), realm_of({.inner_pids = "1", .cgroup = "/machine.slice/crate.scope"}));

    const std::string unnamed = realm_of({.inner_pids = "1"});
    EXPECT_EQ(realm_of({last_pid, "/app", "2"}), unnamed);
    EXPECT_NE(realm_of({.inner_pids = "1"}), unnamed);

    const pid_t first = add({start_podman(), "/init", "1"});
    EXPECT_NE(realm_of({first, "/app", "2 1"}), realm_of({first, "/app", "3"}));
}

} // namespace
} // namespace halo
