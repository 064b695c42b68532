#include "sample/last_registers.hpp"

#include "base/bytes.hpp"
#include "base/owned.hpp"
#include "bpf/events.h"
#include "bpf/registers.skel.h"
#include "sample/bpf_support.hpp"

namespace halo {

std::vector<Registers> last_registers(pid_t process) {
    constexpr std::size_t most_threads = 1 << 20;
    prepare_bpf();
    const Owned<registers_bpf, registers_bpf__destroy> program(registers_bpf__open_and_load());
    check_bpf(program != nullptr, "load the eBPF reader of registers");
    const std::string bytes =
        visit_threads(*program->progs.write_registers, process, most_threads * sizeof(halo_registers));
    std::vector<Registers> all;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(halo_registers)) {
        const auto [ip, sp, fp, link] = read_at<halo_registers>(bytes, at);
        all.push_back({ip, sp, fp, link});
    }
    return all;
}

} // namespace halo
