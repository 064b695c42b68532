#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <string>

namespace halo {

/// Runs shell commands in a scratch directory, with Halo's programs in PATH and tests/programs in $P.
///
/// A step that fails throws, which ends the test. A test that has failed keeps its directory, and prints its
/// commands and how to repeat it.
class ShellTest : public testing::Test {
protected:
    ShellTest();
    ~ShellTest() override;

    /// Returns the standard output and error of a command that must succeed.
    std::string sh(const std::string& command);
    int status_of(const std::string& command);
    /// The command's output goes to the file `log`.
    pid_t spawn(const std::string& command, const std::string& log);
    [[nodiscard]] std::string read(const std::filesystem::path& file) const;

    /// As a shell would give it.
    static int exit_status(int wait_status);

    std::filesystem::path directory;

private:
    std::string transcript_;
};

} // namespace halo
