#pragma once

#include "tests/machine/machine.hpp"
#include "tests/system/fixture.hpp"

namespace halo {

/// Runs tests/programs/server.c under the system's halod, which starts with a generous budget and no policy.
class MachineTest : public SystemTest {
protected:
    void SetUp() override;
    void TearDown() override;

    /// Writes a policy for `app`, with these further lines of [tune].
    void allow(const std::string& lines = "", const std::string& name = "50-app.toml");
    /// Waits until the site has been reached again, by the original code.
    void wait_for_original(unsigned site = 0);
    /// Throws unless `status` lists the site's process.
    ProcessStatus process(unsigned site = 0);
    [[nodiscard]] std::string app() const { return directory / "app"; }
    [[nodiscard]] unsigned count_in_log(std::string_view text) const;

    /// A number that a long run sets in the environment.
    static unsigned setting(const char* variable, unsigned usual);

    std::optional<Machine> machine;
};

} // namespace halo
