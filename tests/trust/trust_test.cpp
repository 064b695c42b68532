// The claims of halo-security(7), each tried by an unprivileged user against a halod of the test's own.

#include "bus/client.hpp"
#include "bus/status_json.hpp"
#include "model/control.hpp"
#include "shim/abi/arena.hpp"
#include "tests/system/fixture.hpp"
#include "tests/trust/child.hpp"
#include "tests/unit/bus/peer.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <fstream>

namespace halo {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string as(uid_t uid, const std::string& command) {
    return fmt::format("setpriv --reuid {0} --regid {0} --clear-groups {1}", uid, command);
}

ino_t inode_of(const Descriptor& file) {
    struct stat status{};
    check(fstat(file.get(), &status), "examine a file");
    return status.st_ino;
}

class Trust : public SystemTest {
protected:
    void build_hostile() {
        build(R"($CXX -O2 -std=c++20 -I"$P/../.." "$P/../trust/hostile.cpp" $SUBJECT -o app)");
    }

    [[nodiscard]] fs::path socket() const { return fs::read_symlink(directory / "state/halo.bus"); }

    [[nodiscard]] std::string status_for(uid_t uid) const {
        return Child(uid, [&] { return bus::call(socket(), "Status"); }).result();
    }

    /// The file behind one of the program's mappings, as only root can open it.
    [[nodiscard]] Descriptor region(const std::string& name) const {
        for (const fs::path& link : fs::directory_iterator(fmt::format("/proc/{}/map_files", pid())))
            if (fs::read_symlink(link).native().find(name) != std::string::npos)
                return Descriptor::open(link, O_RDWR);
        throw Error("the program has no {}", name);
    }

    /// The part that a short test can fill.
    static std::string start_of(const Descriptor& region) {
        std::string bytes(1 << 20, '\0');
        bytes.resize(check(pread(region.get(), bytes.data(), bytes.size(), 0), "read a region"));
        return bytes;
    }

    [[nodiscard]] bool arena_holds(std::uint32_t value) const {
        return start_of(region("halo-arena")).find(reinterpret_cast<const char*>(&value), 0, sizeof value) !=
               std::string::npos;
    }

    /// Calls Attach by hand. Throws the refusal.
    [[nodiscard]] Regions attach_as(uid_t uid, const std::string& token) const {
        const bus::Peer peer(socket(), uid);
        sd_bus_error error{};
        sd_bus_message* reply = nullptr;
        sd_bus_call_method(peer.get(), bus::service_name, bus::object_path, bus::interface_name, "Attach",
                           &error, &reply, "s", token.c_str());
        const std::string refusal = reply ? "" : error.message;
        sd_bus_error_free(&error);
        const bus::Peer::Message owner(reply, &sd_bus_message_unref);
        int arena = -1;
        int ring = -1;
        if (!reply || sd_bus_message_read(reply, "hh", &arena, &ring) < 0)
            throw Error("{}", refusal);
        return {Descriptor(dup(arena)), Descriptor(dup(ring))};
    }

    /// Ends the program, so that the shell which started it goes on to the next.
    void next_program(int phase) {
        const pid_t earlier = pid();
        kill(earlier, SIGKILL);
        wait_for("the next program", [&] { return pid() != earlier; });
        board->phase = phase;
        wait_for_rounds();
        control("resume");
    }

    /// Stops one of halod's workers in its sandbox.
    pid_t catch_worker() {
        const std::string children = fmt::format("/proc/{0}/task/{0}/children", status().pid);
        for (const Time started = Clock::now(); Clock::now() < started + 60s; usleep(500)) {
            std::ifstream list(children);
            for (pid_t child = 0; list >> child;) {
                const auto facts = [&] { return sh(fmt::format("cat /proc/{}/status || true", child)); };
                if (kill(child, SIGSTOP) == 0 &&
                    testing::Value(facts(), AllOf(HasSubstr("halo-worker"), HasSubstr("Seccomp:\t2"),
                                                  HasSubstr("State:\tT"))))
                    return child;
                kill(child, SIGCONT);
            }
        }
        throw Error("no worker was seen");
    }
};

TEST_F(Trust, TheWorkerHasNothingButItsJob) {
    build_file("divide.c");
    start(as(alice, "./app"), "--set budget.memory=500M");
    const pid_t worker = catch_worker();
    const auto file = [&](const char* name) { return read_file(fmt::format("/proc/{}/{}", worker, name)); };
    EXPECT_THAT(file("status"), AllOf(ContainsRegex("Uid:(\t65533){4}"), ContainsRegex("Gid:(\t65533){4}"),
                                      ContainsRegex("Groups:[\t ]*\n"), ContainsRegex("CapPrm:\t0+\n"),
                                      HasSubstr("NoNewPrivs:\t1")));
    EXPECT_THAT(file("limits"),
                AllOf(ContainsRegex("cpu time +[0-9]"), ContainsRegex("data size +[0-9]{9} "),
                      ContainsRegex("address space +[0-9]"), ContainsRegex("core file size +0 ")));
    EXPECT_THAT(file("environ"), IsEmpty());
    EXPECT_THAT(file("maps"), Not(HasSubstr("memfd")));
    // A link's mode is that of its descriptor.
    EXPECT_THAT(
        sh(fmt::format("find /proc/{}/fd -type l -printf '%m %l\\n' | sed 's| [^ ]*/| |' | sort", worker)),
        "300 null\n500 app\n500 harness.bc\n700 memfd:halo-result (deleted)\n");
    for (const char* part : {"mem", "fd/1"})
        EXPECT_NE(status_of(as(65533, fmt::format("head -c 0 /proc/{}/{}", worker, part))), 0) << part;
    kill(worker, SIGCONT);
}

TEST_F(Trust, ValuesStayWithTheirUser) {
    build_file("divide.c");
    start(fmt::format("sh -c '{0}; {1}; {0}'", as(alice, "./app"), as(mallory, "./app")));
    wait_for_winner();
    ASSERT_TRUE(arena_holds(FIRST_DIVISOR));
    const std::string section = work_section().id;
    EXPECT_THAT(status_for(alice), HasSubstr(section));
    EXPECT_THAT(status_for(mallory),
                AllOf(HasSubstr("version"), Not(HasSubstr("/app")), Not(HasSubstr(section))));

    next_program(1);
    wait_for_winner({0}, 2);
    EXPECT_TRUE(arena_holds(SECOND_DIVISOR));
    EXPECT_FALSE(arena_holds(FIRST_DIVISOR));

    // Her own next process does get that code, though it has the other divisor.
    next_program(1);
    wait_for("alice's code", [&] { return runs_new_code() && arena_holds(FIRST_DIVISOR); });

    for (const fs::directory_entry& entry : fs::directory_iterator(directory / "state"))
        EXPECT_TRUE(entry.is_symlink() || status_of(as(alice, "head -c 0 " + entry.path().string())) != 0)
            << entry.path();
    EXPECT_GT(std::stoi(sh("find state -type f -size +0 | wc -l")), 0);
}

TEST_F(Trust, ACopiedBuildIdEarnsNoCode) {
    std::vector<std::string> sections;
    for (const char* change : {"", "s/return churn/return 1 + churn/"}) {
        sh(fmt::format("rm -rf plain; sed '{}' \"$P/divide.c\" > source.c", change));
        board->asked = 0;
        build(fmt::format("$CC -O2 -I\"$P\" -Wl,--build-id=0x0123456789abcdef '{}/source.c' $SUBJECT -o app",
                          directory.string()));
        start(as(alice, "./app"));
        wait_for_winner();
        sections.push_back(work_section().id);
        EXPECT_EQ(finish(), 0);
    }
    EXPECT_NE(sections[0], sections[1]);
}

TEST_F(Trust, NoProcessCanWriteToItsArena) {
    build_hostile();
    start(as(mallory, "./app write"));
    wait_for("its attempts", [&] { return log().find("tried all ways") != std::string::npos; });
    EXPECT_THAT(log(), Not(HasSubstr("wrote by")));
    EXPECT_LT(pwrite(region("halo-arena").get(), "!", 1, 0), 0);
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Trust, NoTokenLeadsToAnothersRing) {
    build_hostile();
    sh("install -m 666 /dev/null token");
    start(as(alice, "./app leak"));
    wait_for("a token", [&] { return read("token").size() == abi::token_size; });
    const Regions loot = attach_as(mallory, read("token"));
    sh("touch stolen");

    // This is also how a process could keep the descriptor of its own arena.
    Child writer(mallory, [&] {
        const Descriptor reopened =
            Descriptor::open(fmt::format("/proc/self/fd/{}", loot.arena.get()), O_RDWR);
        for (const int fd : {loot.arena.get(), reopened.get()}) {
            void* const mapped = mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, 0);
            if (pwrite(fd, "!", 1, 0) == 1 || mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED ||
                mprotect(mapped, 1, PROT_WRITE) == 0 || ftruncate(fd, 0) == 0 ||
                fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1) == 0)
                return "wrote";
        }
        return ftruncate(loot.ring.get(), 0) == 0 ? "shrank the ring" : "failed";
    });
    EXPECT_EQ(writer.result(), "failed");

    // The stolen token was spent, so the program got other regions, and those stay empty.
    wait_for_winner();
    EXPECT_NE(inode_of(region("halo-ring")), inode_of(loot.ring));
    EXPECT_EQ(start_of(loot.ring).find_first_not_of('\0', abi::token_size), std::string::npos);
    EXPECT_EQ(start_of(loot.arena).find_first_not_of('\0', sizeof(abi::ArenaHeader)), std::string::npos);

    const std::string used = start_of(region("halo-arena")).substr(0, abi::token_size);
    for (const std::string& token : {used, read("token"), std::string(abi::token_size, '0'), std::string()})
        EXPECT_THAT([&] { std::ignore = attach_as(mallory, token); },
                    testing::ThrowsMessage<Error>(HasSubstr("has not asked")));
    EXPECT_EQ(finish(), 0);
}

TEST_F(Trust, NoiseInARingHarmsNobodyElse) {
    build_hostile();
    start(fmt::format("sh -c '{}; {}'", as(mallory, "./app noise"), as(alice, "./app")));
    wait_for("trials on noise", [&] { return pid(1) != 0 && trials() >= 1; });
    EXPECT_THAT(status_for(mallory), HasSubstr(R"("root":")"));

    next_program(0);
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Trust, AProcessAttachesThroughAFlood) {
    build_file("divide.c");
    start(fmt::format("sh -c '{}; {}'", "cd plain; ./app; cd ..", as(alice, "./app")));
    const Child flood(mallory, [&]() -> std::string {
        bus::Peer own(socket(), mallory);
        while (true) {
            for (int call = 0; call < 100; ++call)
                own.send(call % 2 ? "Status" : "Attach", call % 2 ? nullptr : "guess");
            for (own.heard.clear(); own.process(), own.heard.size() < 100;)
                check(sd_bus_wait(own.get(), -1), "wait");
        }
    });
    wait_for("the flood", [&] { return status_for(mallory).find("call less often") != std::string::npos; });
    next_program(0);
    wait_for("new code", [&] { return runs_new_code(); });
    EXPECT_TRUE(flood.is_running());
}

TEST_F(Trust, ASetuidProgramIgnoresItsCaller) {
    build_file("divide.c");
    sh(fmt::format("chown {} app; chmod u+s app", alice));
    const Descriptor decoy(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    (directory / "decoy").native().copy(address.sun_path, sizeof address.sun_path - 1);
    check(bind(decoy.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) | listen(decoy.get(), 1),
          "listen");
    sh("chmod 777 decoy");

    start(as(mallory, "env DBUS_SYSTEM_BUS_ADDRESS=unix:path=$PWD/decoy ./app"));
    wait_for_winner();
    pollfd called{decoy.get(), POLLIN, 0};
    EXPECT_EQ(poll(&called, 1, 0), 0);
    EXPECT_THAT(status_for(alice), HasSubstr("/app"));
    EXPECT_THAT(status_for(mallory), AllOf(HasSubstr("version"), Not(HasSubstr("/app"))));
    EXPECT_THAT(sh("nm -u '" BUILD_DIRECTORY "/lib/halo/x86_64/runtime.o'"), Not(HasSubstr("env")));
}

TEST_F(Trust, ASetgidProgramSharesNothingWithItsCaller) {
    build_file("divide.c");
    sh(fmt::format("chgrp {} app; chmod g+s app", alice));
    start(as(mallory, "./app"));
    EXPECT_THAT(wait_for_reason(), HasSubstr("runs as its caller"));
    EXPECT_THAT(bus::status_from_json(status_for(mallory)).sections, IsEmpty());
    EXPECT_FALSE(runs_new_code());
}

TEST_F(Trust, NamesStayText) {
    sh(R"sh(printf '#include <stdint.h>\nuint64_t work(int) __asm__("w\\033[2J<b>\x27%%s");' > name.h)sh");
    build_file("divide.c", fmt::format("-O2 -include '{}/name.h'", directory.string()));
    const std::string name = "a\x1b[2J\nhalod: forged '\"<b>{}%n\xff";
    fs::rename(directory / "app", directory / name);
    start(as(mallory, "./a?[[]*"));
    wait_for_winner();
    EXPECT_THAT(status().sections.at(0).exe, testing::EndsWith(name.substr(0, name.size() - 1) + "\uFFFD"));
    const std::string shown = control("status") + sh("haloctl --state state doctor ./a?[[]* || true");
    EXPECT_EQ(finish(), 0);
    for (const std::string& text : {shown, log()})
        EXPECT_THAT(text, AllOf(HasSubstr(R"(a\x1b[2J\nhalod: forged '"<b>{}%n\xff)"),
                                HasSubstr(R"(w\x1b[2J<b>'%s)"), Not(HasSubstr("\x1b")),
                                Not(HasSubstr("\nhalod: forged"))));
}

TEST_F(Trust, ASymbolCannotExpandWithoutLimit) {
    // f(A, B<A, A>, B<B<A, A>, B<A, A>>, ...), where each parameter is twice the last.
    std::string symbol = "_Z1f1A1BIS_S_E";
    for (const char last : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        symbol += fmt::format("S0_IS{0}_S{0}_E", last);
    build_file("divide.c", "-O2 -Dwork=" + symbol);
    start(as(mallory, "./app"), "", "prlimit --data=2000000000 haloctl");
    wait_for("a section", [&] { return !status().sections.empty(); });
    EXPECT_THAT(status().sections, testing::Contains(testing::Field(&SectionStatus::root, symbol)));
}

} // namespace
} // namespace halo
