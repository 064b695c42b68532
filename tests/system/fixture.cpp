#include "tests/system/fixture.hpp"

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "bus/status_json.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

namespace halo {
namespace {

const int slowness = std::getenv("HALO_TEST_EMULATED") ? 10 : 1;
/// Only a failure takes this long.
const Seconds patience = std::min(slowness, 3) * 60s;
constexpr std::uint64_t no_limit = ~std::uint64_t{0};

bool is_in_arena(const std::filesystem::path& process, std::uintptr_t address) {
    // The first thread has no mappings once it has called pthread_exit.
    std::error_code ended;
    for (const auto& thread : std::filesystem::directory_iterator(process / "task", ended)) {
        std::ifstream maps(thread.path() / "maps");
        for (std::string line; std::getline(maps, line);) {
            std::size_t dash = 0;
            if (std::stoull(line, &dash, 16) <= address &&
                address < std::stoull(line.substr(dash + 1), {}, 16))
                return line.find("halo-arena") != line.npos;
        }
    }
    return false;
}

} // namespace

void SystemTest::SetUp() {
    if (geteuid() != 0)
        GTEST_SKIP() << "haloctl run needs root";
    const Descriptor file = Descriptor::open(directory / "board", O_RDWR | O_CREAT);
    check(fchmod(file.get(), 0666), "share the board");
    check(ftruncate(file.get(), sizeof(Board)), "size the board");
    board =
        static_cast<Board*>(mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
}

void SystemTest::TearDown() {
    if (!board)
        return;
    board->limit = 0;
    if (run_ != 0) {
        kill(run_, SIGTERM);
        waitpid(run_, nullptr, 0);
    }
    if (HasFailure() && std::filesystem::exists(directory / "log"))
        fmt::print("haloctl run said:\n{}", log());
    munmap(const_cast<Board*>(board), sizeof(Board));
}

int SystemTest::build(const std::string& recipe, const std::string& arguments) {
    sh(fmt::format("gcc -O1 -fPIC {} -c \"$P/subject.c\"; mkdir -p plain; ln -f board plain",
                   branch_protection));
    sh("cd plain; CC=clang-22 CXX=clang++-22 SUBJECT=../subject.o; " + recipe);
    sh("CC=halo-cc CXX=halo-c++ SUBJECT=subject.o; " + recipe);
    board->recording = 1;
    board->asked = 0;
    board->limit = QUESTIONS;
    const int status = status_of("cd plain; ./app " + arguments);
    board->recording = 0;
    return status;
}

int SystemTest::build_file(const std::string& source, const std::string& flags,
                           const std::string& arguments) {
    return build(fmt::format("{} {} \"$P/{}\" $SUBJECT -o app", source.ends_with(".c") ? "$CC" : "$CXX",
                             flags, source),
                 arguments);
}

void SystemTest::start(const std::string& command, const std::string& options, const std::string& haloctl) {
    launch(
        fmt::format("{} run --verbose --state state $HALO_TEST_OPTIONS {} -- {}", haloctl, options, command),
        "log");
}

void SystemTest::launch(const std::string& command, const std::string& output) {
    board->asked = 0;
    board->limit = no_limit;
    for (volatile Site& site : board->sites)
        site.code = 0;
    run_ = spawn("exec env " + command, output);
    wait_for_rounds();
}

int SystemTest::finish() {
    board->limit = 0;
    int status = 0;
    check(waitpid(std::exchange(run_, 0), &status, 0), "wait for haloctl run");
    check_answers();
    return exit_status(status);
}

Status SystemTest::status() {
    return bus::status_from_json(control("status --json"));
}

SectionStatus SystemTest::work_section() {
    SectionStatus found;
    wait_for("a section of work", [&] {
        for (const SectionStatus& section : status().sections)
            if (section.root == "work")
                found = section;
        return !found.id.empty();
    });
    return found;
}

unsigned SystemTest::trials() {
    unsigned total = 0;
    for (const SectionStatus& section : status().sections)
        total += section.trials;
    return total;
}

void SystemTest::check_answers() const {
    if (const std::uint64_t wrong = board->wrong)
        throw Error("{} answers differ from those of the plain build", wrong);
}

void SystemTest::wait_for(const std::string& what, const std::function<bool()>& condition) {
    const Time started = Clock::now();
    while (check_answers(), !condition()) {
        if (int status = 0; waitpid(run_, &status, WNOHANG) == run_) {
            run_ = 0;
            throw Error("the program ended with status {} before {}", exit_status(status), what);
        }
        const Seconds waited = Clock::now() - started;
        if (waited > patience)
            throw Error("gave up waiting for {}:\n{}", what, control("status"));
        std::this_thread::sleep_for(std::clamp<Seconds>(waited / 4, slowness * 2ms, slowness * 150ms));
    }
}

void SystemTest::wait_for_rounds() {
    const std::uint64_t enough = board->asked + 16 * std::uint64_t{ROUND};
    wait_for("more answers", [&] { return board->asked >= enough; });
}

void SystemTest::wait_for_winner(const Sites& sites, int sections) {
    Seconds undisturbed = 250ms;
    const auto has_winner = [](const SectionStatus& section) { return section.speedup > 1; };
    wait_for("a winner", [&] {
        if (std::ranges::count_if(status().sections, has_winner) < sections ||
            !std::ranges::all_of(sites, [&](unsigned site) { return runs_new_code(site); }))
            return false;
        // Instrumented code and challengers are new code too, but a pause takes them out.
        control("pause");
        wait_for_rounds();
        if (std::ranges::all_of(sites, [&](unsigned site) { return runs_new_code(site); }))
            return true;
        control("resume");
        std::this_thread::sleep_for(undisturbed *= 2);
        return false;
    });
}

std::string SystemTest::wait_for_reason() {
    std::string reason;
    wait_for("a reason", [&] {
        for (const ProcessStatus& process : status().processes)
            if (process.pid == pid())
                reason = process.reason.value_or("");
        return !reason.empty();
    });
    return reason;
}

void SystemTest::wait_for_new_code() {
    wait_for("the first new code", [&] { return runs_new_code(); });
}

void SystemTest::enter_phase(int phase) {
    board->phase = phase;
    wait_for_rounds();
}

std::string SystemTest::wait_for_declined(std::size_t sections) {
    std::vector<std::string> reasons;
    wait_for("declined sections", [&] {
        reasons.clear();
        for (const SectionStatus& section : status().sections)
            if (section.state == "declined")
                reasons.push_back(section.reason.value_or(""));
        return reasons.size() >= sections;
    });
    return fmt::format("{}", fmt::join(reasons, "\n"));
}

void SystemTest::expect_tuned(const Sites& sites, const std::string& command) {
    start(command);
    wait_for_winner(sites);
    EXPECT_EQ(finish(), 0);
}

bool SystemTest::runs_new_code(unsigned site) const {
    return is_in_arena(proc / std::to_string(pid(site)), board->sites[site].code);
}

bool SystemTest::is_new_code(std::uintptr_t address) const {
    return is_new_code_in(pid(), address);
}

bool SystemTest::is_new_code_in(pid_t process, std::uintptr_t address) const {
    return is_in_arena(proc / std::to_string(process), address);
}

bool SystemTest::is_compiled_for(std::uint32_t value, std::uintptr_t reach) const {
    const std::uintptr_t site = board->sites[0].code;
    if (!is_new_code(site))
        return false;
    std::string code(2 * reach, '\0');
    check(pread(Descriptor::open(fmt::format("/proc/{}/mem", pid())).get(), code.data(), code.size(),
                static_cast<off_t>(site - reach)),
          "read new code");
#ifdef __aarch64__
    // Its parts are the immediates of two moves, or of a subtraction and a comparison.
    const auto has = [&](std::uint32_t mask, std::uint32_t bits) {
        for (std::size_t at = 0; at < code.size(); at += 4)
            if ((read_at<std::uint32_t>(code, at) & mask) == bits)
                return true;
        return false;
    };
    const auto moves = [&](std::uint32_t part) { return has(0x1f9fffe0, 0x12800000 | part << 5); };
    const auto subtracts = [&](std::uint32_t part) { return has(0x5fbffc00, 0x51000000 | part << 10); };
    return (moves(value & 0xffff) && moves(value >> 16)) ||
           (subtracts(value & 0xfff) && subtracts(value >> 12));
#else
    return code.find(reinterpret_cast<const char*>(&value), 0, sizeof value) != code.npos;
#endif
}

} // namespace halo
