#include "tests/system/shell.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace halo {
namespace {

namespace fs = std::filesystem;

constexpr const char* preamble =
    "export P='" PROGRAMS "' PATH='" BUILD_DIRECTORY "/bin':\"$PATH\"; unset SUDO_UID; set -e\n";

} // namespace

ShellTest::ShellTest() {
    std::string name = fs::temp_directory_path() / "halo-test.XXXXXX";
    check(mkdtemp(name.data()) ? chmod(name.c_str(), 0755) : -1, "make a scratch directory");
    directory = fs::canonical(name);
}

ShellTest::~ShellTest() {
    if (!HasFailure()) {
        fs::remove_all(directory);
        return;
    }
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    fmt::print("The test ran:\ncd {}\n{}{}To repeat it: {} --gtest_filter={}.{}\n", directory.string(),
               preamble, transcript_, fs::read_symlink("/proc/self/exe").string(), test.test_suite_name(),
               test.name());
}

pid_t ShellTest::spawn(const std::string& command, const std::string& log) {
    if (transcript_.find(command + '\n') == std::string::npos)
        transcript_ += command + '\n';
    const Descriptor input = Descriptor::open("/dev/null");
    const Descriptor output = Descriptor::open(directory / log, O_WRONLY | O_CREAT | O_TRUNC);
    const pid_t pid = check(fork(), "start a shell");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(input.get(), STDIN_FILENO);
        dup2(output.get(), STDOUT_FILENO);
        dup2(output.get(), STDERR_FILENO);
        if (chdir(directory.c_str()) == 0)
            execl("/bin/sh", "sh", "-c", (preamble + command).c_str(), nullptr);
        _exit(127);
    }
    return pid;
}

int ShellTest::exit_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int ShellTest::status_of(const std::string& command) {
    int status = 0;
    check(waitpid(spawn(command, "output"), &status, 0), "wait for a shell");
    return exit_status(status);
}

std::string ShellTest::sh(const std::string& command) {
    if (const int status = status_of(command))
        throw Error("`{}` ended with status {}:\n{}", command, status, read("output"));
    return read("output");
}

std::string ShellTest::read(const fs::path& file) const {
    return read_file(directory / file);
}

} // namespace halo
