#include "sample/last_registers.hpp"

#include "base/bytes.hpp"
#include "base/owned.hpp"
#include "bpf/registers.skel.h"
#include "sample/bpf_support.hpp"

namespace halo {

std::vector<Registers> last_registers(pid_t process) {
    constexpr std::size_t most_threads = 1 << 20;
    static const auto program = [] {
        prepare_bpf();
        Owned<registers_bpf, registers_bpf__destroy> loaded(registers_bpf__open_and_load());
        check_bpf(loaded != nullptr, "load the eBPF reader of registers");
        return loaded;
    }();
    const std::string bytes =
        visit_threads(*program->progs.write_registers, process, most_threads * sizeof(Registers));
    std::vector<Registers> all;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Registers))
        all.push_back(read_at<Registers>(bytes, at));
    return all;
}

} // namespace halo
