#include "tests/machine/fixture.hpp"

#include "base/error.hpp"

#include <unistd.h>

namespace halo {

void MachineTest::SetUp() {
    SystemTest::SetUp();
    if (IsSkipped())
        return;
    build_file("server.c");
    machine.emplace(directory, BUILD_DIRECTORY);
    machine->configure("halod.toml", "[budget]\ncpu = '200%'\n");
}

void MachineTest::TearDown() {
    SystemTest::TearDown();
    machine.reset();
}

void MachineTest::allow(const std::string& lines, const std::string& name) {
    machine->configure("policy.d/" + name,
                       fmt::format("[match]\nexe = '{}*'\n[tune]\nmax_slowdown = '50%'\n{}\n", app(), lines));
}

void MachineTest::wait_for_original(unsigned site) {
    board->sites[site].code = 0;
    wait_for("the original code", [&] { return board->sites[site].code != 0 && !runs_new_code(site); });
}

ProcessStatus MachineTest::process(unsigned site) {
    for (const ProcessStatus& each : status().processes)
        if (each.pid == pid(site))
            return each;
    throw Error("status does not list process {}", pid(site));
}

unsigned MachineTest::count_in_log(std::string_view text) const {
    const std::string all = log();
    unsigned count = 0;
    for (std::size_t at = all.find(text); at != all.npos; at = all.find(text, at + 1))
        ++count;
    return count;
}

unsigned MachineTest::setting(const char* variable, unsigned usual) {
    const char* const value = std::getenv(variable);
    return value ? std::stoul(value) : usual;
}

} // namespace halo

int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    if (geteuid() == 0)
        halo::enter_own_machine();
    return RUN_ALL_TESTS();
}
