#include "base/descriptor.hpp"
#include "haloctl/doctor/doctor.hpp"
#include "tests/system/shell.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/stat.h>

namespace halo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A little tree that lacks nothing.
class Doctor : public ShellTest {
protected:
    void SetUp() override {
        sh("mkdir -p usr/bin proc/sys/kernel/yama proc/pressure sys/kernel/btf sys/kernel/security "
           "halo/policy.d "
           "  etc/dbus-1/system.d;"
           "touch usr/bin/dbus-daemon sys/kernel/btf/vmlinux proc/pressure/cpu proc/pressure/memory "
           "etc/dbus-1/system.d/org.halo.Halo1.conf;"
           "echo 3 > proc/sys/kernel/perf_event_paranoid; echo 2 > proc/sys/kernel/yama/ptrace_scope;"
           "echo 'none [integrity] confidentiality' > sys/kernel/security/lockdown;"
           "echo 'match.exe = \"*/app\"' > halo/policy.d/50-app.toml");
        mknod(machine.bus_socket.c_str(), S_IFSOCK, 0);
    }

    /// All that is not well. Each has a remedy.
    static std::vector<std::string> complaints(const Diagnoses& findings) {
        std::vector<std::string> lines;
        for (const auto& [check, level, detail, remedy] : findings) {
            EXPECT_EQ(level == Diagnosis::Level::Ok, remedy.empty()) << check;
            if (level != Diagnosis::Level::Ok)
                lines.push_back(fmt::format("{}{}: {}; {}",
                                            level == Diagnosis::Level::Warning ? "warning " : "", check,
                                            detail, remedy));
        }
        return lines;
    }

    Diagnoses of(const std::string& file) { return examine_program(directory / file, machine); }

    void build() {
        sh("echo 'int main(int n, char** v) { int s = 0; while (n--) s += *v[n]; return s; }' > app.c;"
           "halo-cc -O2 -c app.c; halo-cc app.o -o app");
    }

    void copy_with_byte(const std::string& name, std::size_t position, char byte) {
        std::string bytes = read("app");
        bytes.at(position) = byte;
        Descriptor::open(directory / name, O_WRONLY | O_CREAT).write_all(bytes);
    }

    Machine machine{.root = directory,
                    .config_directories = {directory / "halo"},
                    .architecture = "x86_64",
                    .release = "6.1.0-18-amd64",
                    .bus_socket = directory / "bus",
                    .daemon = Status{.policies = {directory / "halo/policy.d/50-app.toml"}}};
};

TEST_F(Doctor, NamesEachLackOfAMachine) {
    EXPECT_THAT(complaints(examine_machine(machine)), IsEmpty());
    sh("rm -r proc/pressure usr/bin; cp halo/policy.d/50-app.toml halo/policy.d/new.toml");
    EXPECT_THAT(complaints(examine_machine(machine)),
                ElementsAre(HasSubstr("warning pressure"), HasSubstr("install dbus-daemon"),
                            HasSubstr("haloctl reload")));
    EXPECT_FALSE(lacks_something(examine_machine(machine)));

    sh("rm -r sys/kernel/btf etc bus proc/sys/kernel/perf_event_paranoid halo/policy.d/new.toml;"
       "echo 3 > proc/sys/kernel/yama/ptrace_scope; echo junk > halo/policy.d/50-app.toml;"
       "echo 'none integrity [confidentiality]' > sys/kernel/security/lockdown");
    machine.architecture = "riscv64";
    machine.release = "5.15.0";
    machine.daemon.reset();
    machine.daemon_error = "halod is not running; start it";
    machine.wants_service = true;
    const Diagnoses findings = examine_machine(machine);
    EXPECT_THAT(complaints(findings),
                ElementsAre(HasSubstr("riscv64"), HasSubstr("6.1 or later"), HasSubstr("DEBUG_INFO_BTF"),
                            HasSubstr("PERF_EVENTS"), HasSubstr("lockdown=integrity"),
                            HasSubstr("ptrace_scope"), HasSubstr("psi=1"), HasSubstr("dbus-daemon"),
                            HasSubstr("no socket"), HasSubstr("org.halo.Halo1.conf"),
                            "daemon: halod is not running; start it", HasSubstr("50-app.toml:1"),
                            HasSubstr("no policy")));
    EXPECT_TRUE(lacks_something(findings));
    EXPECT_THAT(
        findings_json(findings),
        HasSubstr(
            R"({"check":"daemon","detail":"halod is not running","remedy":"start it","state":"lacking"})"));
}

TEST_F(Doctor, OnlyWarnsOfWhatARunDoesNotNeed) {
    sh("rm -r etc bus halo/policy.d/50-app.toml");
    machine.daemon.reset();
    machine.daemon_error = "halod is not running; start it";
    EXPECT_THAT(complaints(examine_machine(machine)),
                ElementsAre(HasSubstr("warning bus:"), HasSubstr("warning bus-policy"),
                            HasSubstr("warning daemon"), HasSubstr("warning policy")));
    EXPECT_FALSE(lacks_something(examine_machine(machine)));
}

TEST_F(Doctor, NamesEachLackOfAFile) {
    build();
    EXPECT_THAT(complaints(of("app")), IsEmpty());
    EXPECT_THAT(findings_text(of("app"), false), HasSubstr("1 of 1 function(s)"));

    sh("echo '#!/bin/sh' > script; mkfifo fifo; gcc app.o -o unlinked; gcc app.c -o plain;"
       "objcopy -R .halo.ir app stripped; echo 'int main() {}' | halo-cc -O2 -x c - -o tiny");
    const std::size_t container = read("app").find("HLIR");
    copy_with_byte("arm", offsetof(Elf64_Ehdr, e_machine), static_cast<char>(EM_AARCH64));
    copy_with_byte("newer", container + 6, 99);
    copy_with_byte("damaged", container + 16, 0);
    sh("echo 'match.exe = \"*\"' > halo/policy.d/90-all.toml");
    for (const auto& [file, complaint] : {std::pair("absent", "No such file"),
                                          {"fifo", "not a regular file"},
                                          {"app.c", "not an ELF file"},
                                          {"script", "a script"},
                                          {"arm", "built for AArch64"},
                                          {"plain", "no IR"},
                                          {"unlinked", "linked without it"},
                                          {"stripped", "has been removed"},
                                          {"newer", "newer halo-cc"},
                                          {"damaged", "damaged"},
                                          {"tiny", "0 of 1 function(s)"}}) {
        EXPECT_THAT(complaints(of(file)), ElementsAre(HasSubstr(complaint))) << file;
        EXPECT_TRUE(lacks_something(of(file))) << file;
    }
    sh("chmod u+s app");
    EXPECT_THAT(complaints(of("app")), ElementsAre(HasSubstr("setuid")));
}

TEST_F(Doctor, KnowsPoliciesAndQuarantines) {
    build();
    sh("printf 'match.user = \"bob\"\\ntune.mode = \"off\"' > halo/policy.d/10-bob.toml;"
       "echo 'match.user = \"eve\"' > halo/policy.d/90-late.toml");
    machine.daemon->quarantined = {{.exe = directory / "app", .signal = "SIGILL"}, {.exe = "/other"}};
    EXPECT_THAT(complaints(of("app")),
                ElementsAre(HasSubstr("10-bob.toml matches if its user is bob, and forbids"),
                            AllOf(HasSubstr("SIGILL"), HasSubstr("haloctl forget"))));
    EXPECT_THAT(findings_text(of("app"), false), AllOf(HasSubstr("50-app.toml"), Not(HasSubstr("90-late"))));
    sh("mv app other; rm halo/policy.d/?0-[bl]*");
    EXPECT_THAT(complaints(of("other")), ElementsAre(HasSubstr("warning policy: no policy matches")));
}

} // namespace
} // namespace halo
