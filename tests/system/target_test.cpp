// The test takes halod's place at a real program's gates, to bring about what halod would only by chance. The
// real halod only observes.

#include "base/clock.hpp"
#include "elf/catalog.hpp"
#include "processor/tracing.hpp"
#include "sample/unwinder.hpp"
#include "target/arena.hpp"
#include "target/gates.hpp"
#include "target/wake.hpp"
#include "tests/system/fixture.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstring>
#include <random>

namespace halo {
namespace {

namespace fs = std::filesystem;

using abi::Attachment;
using abi::Permit;
using testing::HasSubstr;

/// Calls `use`, which is bind or connect, with a new socket. Nothing if that fails.
Descriptor open_socket(const fs::path& path, int (*use)(int, const sockaddr*, socklen_t)) {
    Descriptor opened(check(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
    sockaddr_un address{.sun_family = AF_UNIX};
    path.native().copy(address.sun_path, sizeof address.sun_path - 1);
    return use(opened.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ? std::move(opened)
                                                                                         : Descriptor();
}

void send_regions(const Descriptor& client, const Regions& regions) {
    const int descriptors[] = {regions.arena.get(), regions.ring.get()};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptors)]{};
    char byte = 0;
    iovec data{&byte, 1};
    const msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof descriptors);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors, sizeof descriptors);
    // The program may have given up already.
    sendmsg(client.get(), &message, MSG_NOSIGNAL);
}

/// Holds one of the run's processes still.
class Stopped {
public:
    explicit Stopped(pid_t process) : process_(process) { check(kill(process_, SIGSTOP), "stop a process"); }
    Stopped(const Stopped&) = delete;
    ~Stopped() { kill(process_, SIGCONT); }

private:
    pid_t process_;
};

class Target : public SystemTest {
protected:
    void take_over(const std::string& source) {
        build_file(source);
        take_over_built("");
    }

    void take_over_built(const std::string& arguments) {
        start("./app " + arguments, "--set tune.mode=observe");
        image.emplace(pid(), files);
        const Module& module = *image->find(board->sites[0].code);
        bias = module.bias;
        catalog.emplace(module.file);
        memory.emplace(pid(), pid());
        gates.emplace(*memory, bias);
    }

    [[nodiscard]] const FunctionRecord& function(const std::string& name) const {
        return *std::ranges::find(catalog->records(), name,
                                  [&](const FunctionRecord& each) { return catalog->symbol(each); });
    }

    void request(const fs::path& socket) {
        wake.emplace(*memory, bias + catalog->runtime().mailbox, pid());
        image->refresh();
        const Layout layout = lay_out(catalog->room().moved_by(bias), image->address_space(), *memory);
        arena.emplace(*memory, bias, layout, wake->token());
        wake->request(layout, {bias + catalog->gates().start, bias + catalog->gates().end}, socket);
        gates->set_waking(function("work"), true);
    }

    /// Answers a knock with `permit`, and calls `meanwhile` until the request has ended. Returns how.
    Attachment follow(Permit permit, const std::function<void()>& meanwhile = [] {}) const {
        for (const Time end = Clock::now() + 60s; Clock::now() < end; meanwhile()) {
            const Attachment state = wake->progress();
            if (state == Attachment::Knocking && permit != Permit::None)
                wake->permit(permit);
            if (state > Attachment::Working)
                return state;
        }
        throw Error("the program never ended the request");
    }

    /// Answers the program's requests until one is in time.
    void attach(Permit permit) {
        const Descriptor listener = open_socket(directory / "socket", bind);
        check(listen(listener.get(), 1), "listen");
        wait_for("the program to attach", [&] {
            request(directory / "socket");
            Descriptor client;
            return follow(permit, [&] {
                       if (Descriptor caller(accept(listener.get(), nullptr, nullptr)); caller) {
                           send_regions(caller, arena->release_descriptors());
                           client = std::move(caller);
                       }
                   }) == Attachment::Attached;
        });
    }

    /// Repeats a request until a knock has been answered in time. Nobody answers the call that follows.
    void
    request_in_vain(const fs::path& socket, Permit permit, const std::function<void()>& meanwhile = [] {}) {
        wait_for("the program to give up", [&] {
            request(socket);
            return follow(permit, meanwhile) == Attachment::Failed;
        });
    }

    /// The run's helper of this name.
    pid_t helper(const std::string& name) {
        return std::stoi(sh(fmt::format("for child in $(cat /proc/{0}/task/{0}/children); do "
                                        "if grep -qx {1} /proc/$child/comm; then echo $child; fi; done",
                                        runner(), name)));
    }

    fs::path bus_socket() {
        return sh(fmt::format("tr '\\0' '\\n' < /proc/{}/cmdline | sed -n 's/--bus-socket=//p' | tr -d '\\n'",
                              helper("halod")));
    }

    /// Asks the program to attach, with nobody to answer it, and prints the longest stall that it saw.
    void expect_to_go_on(const std::string& stopped, bool queue_is_full, int error) {
        take_over("stalls.c");
        const fs::path socket = bus_socket();
        const std::string descriptors = fmt::format("ls /proc/{}/fd", pid());
        const std::string before = sh(descriptors);
        {
            const Stopped still(helper(stopped));
            while (queue_is_full && open_socket(socket, connect)) {
            }
            for (int round = 0; round < 10; ++round) {
                request_in_vain(socket, Permit::Alone);
                EXPECT_THAT(wake->failure(), HasSubstr(std::strerror(error)));
                wait_for_rounds();
            }
            EXPECT_EQ(sh(descriptors), before);
            EXPECT_EQ(memory->read<std::uint8_t>(bias + function("work").gate), 0);
        }
        EXPECT_EQ(finish(), 0);
        fmt::print("{}", sh("grep '^longest call' log"));
    }

    ElfCache files;
    std::optional<ProcessImage> image;
    std::uint64_t bias = 0;
    std::optional<Catalog> catalog;
    std::optional<ModuleMemory> memory;
    std::optional<Gates> gates;
    std::optional<Wake> wake;
    std::optional<Arena> arena;
};

TEST_F(Target, SixtyFourThreadsThroughAHundredThousandSwaps) {
    constexpr unsigned swaps = 100'000;
    constexpr unsigned versions_of_each = 50;
    take_over("crowd.c");
    attach(Permit::InAThread);

    // A version counts its call and goes on to its function's body. Any other body would answer wrongly.
    std::vector<std::pair<const FunctionRecord*, Placement>> versions;
    for (const FunctionRecord* gated : {&function("work"), &function("other_work")}) {
        const Image version = host::make_meter(~std::uint64_t{0}, bias + gated->body(), 0);
        for (unsigned i = 0; i < versions_of_each; ++i)
            versions.emplace_back(gated, arena->place(version, 0));
    }

    std::mt19937 random(1);
    const auto swap = [&](unsigned count) {
        while (count--) {
            const auto& [gated, placed] = versions[random() % versions.size()];
            gates->route(*gated, random() % 16 ? placed.entry : 0);
        }
    };
    swap(swaps);
    // With no second CPU to spare, few versions meet a thread before they are swapped out.
    for (const auto& version : versions) {
        gates->route(*version.first, version.second.entry);
        wait_for("each version to run",
                 [&] { return memory->read<std::uint64_t>(version.second.counters) != 0; });
    }
    wait_for_rounds();
    EXPECT_EQ(finish(), 0);
}

TEST_F(Target, StallWithHalodStopped) {
    expect_to_go_on("halod", false, ETIMEDOUT);
}

TEST_F(Target, StallWithTheBusStopped) {
    expect_to_go_on("dbus-daemon", false, ETIMEDOUT);
}

TEST_F(Target, StallWithTheBusQueueFull) {
    expect_to_go_on("dbus-daemon", true, EAGAIN);
}

TEST_F(Target, StallWithNobodyAtTheDoor) {
    take_over("stalls.c");
    request(bus_socket());
    EXPECT_EQ(follow(Permit::None), Attachment::Missed);
    EXPECT_EQ(memory->read<std::uint8_t>(bias + function("work").gate), 0);
    EXPECT_EQ(finish(), 0);
}

// The filter comes from a file that halo-cc never saw, and allows nothing that attaching needs.
TEST_F(Target, SeccompFilterArrivesAfterTheRequest) {
    build("clang-22 -O2 -c \"$P/sandbox.c\"; $CC -O2 \"$P/sandboxed.c\" sandbox.o $SUBJECT -o app");
    take_over_built("stop");
    board->phase = 1;
    wait_for("the program to stop",
             [&] { return read(fmt::format("/proc/{}/stat", pid())).find(") T ") != std::string::npos; });
    request(bus_socket());
    kill(pid(), SIGCONT);
    EXPECT_EQ(follow(Permit::Refused), Attachment::Missed);
    wait_for_rounds();
    EXPECT_EQ(finish(), 0);
}

// Each request holds its socket for as long as the runtime's patience lasts.
TEST_F(Target, AttachingLeaksNoDescriptorToAFork) {
    take_over("forking.c");
    const Descriptor listener = open_socket(directory / "socket", bind);
    check(listen(listener.get(), 1000), "listen");
    for (int round = 0; round < 20; ++round) {
        request_in_vain(directory / "socket", Permit::InAThread, [] { usleep(200); });
        EXPECT_THAT(wake->failure(), HasSubstr(std::strerror(ETIMEDOUT)));
    }
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
