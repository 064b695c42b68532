#include "processor/host.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/audit.h>
#include <sys/mman.h>

#include <array>
#include <cstring>

namespace halo::host {
namespace {

/// CTR_EL0.L1Ip. The kernel reports the weakest of its CPUs' kinds.
bool is_code_cached_by_physical_address() {
    std::uint64_t caches = 0;
    asm("mrs %0, ctr_el0" : "=r"(caches));
    return (caches >> 14 & 3) == 3;
}

/// On such a CPU, the kernel does this whenever it first maps a page as code.
void empty_instruction_caches() {
    const Descriptor page = Descriptor::in_memory("halo-flush", "-");
    void* mapped = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_POPULATE, page.get(), 0);
    check(mapped == MAP_FAILED ? -1 : munmap(mapped, 1), "empty the instruction caches");
}

/// membarrier(2) reaches other processes only if they have asked for it, or by waiting for many milliseconds.
/// But the kernel also interrupts a CPU to run an eBPF program there.
void interrupt_all_cpus() {
    constexpr std::string_view action = "tell all CPUs of new code";
    static constexpr std::array<bpf_insn, 2> nothing{
        {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
    static const Descriptor program(check(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "halo_sync", "MIT",
                                                        nothing.data(), nothing.size(), nullptr),
                                          action));
    // libbpf refuses this unless all its other bytes are zero, padding included.
    bpf_test_run_opts options;
    std::memset(&options, 0, sizeof options);
    options.sz = sizeof options;
    options.flags = BPF_F_TEST_RUN_ON_CPU;
    for (const unsigned count = check(libbpf_num_possible_cpus(), action); options.cpu < count; ++options.cpu)
        if (const int result = bpf_prog_test_run_opts(program.get(), &options); result != -ENXIO) // offline
            check(result, action);
}

} // namespace

using namespace std::string_view_literals;

const unsigned audit_architecture = AUDIT_ARCH_AARCH64;
const RegisterNumbers registers{.stack_pointer = 31, .frame_pointer = 29, .return_address = 30};
const FrameRule entry_rule{};
// Its functions call no others.
const FrameRule vdso_rule{};
const std::string_view entry_cie = "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x7c\x1e\x01\x1b\x0c\x1f\0\0\0\0\0"sv;

// The instruction is a hint, so it does nothing on a CPU that signs nothing.
std::uint64_t without_signature(std::uint64_t address) {
    asm("mov x30, %0\nxpaclri\nmov %0, x30" : "+r"(address) : : "x30");
    return address;
}

const std::uint32_t probe_size = 80;

void add_probe(Image& image, std::int64_t counter, std::uint32_t limit, std::int64_t gate,
               std::int64_t body) {
    const std::uint32_t at = image.bytes.size();
    const std::array<std::uint32_t, probe_size / 4> words{0xd503245f, //    bti c
                                                          0x580001b0, //    ldr x16, =count
                                                          0xb9400211, //    ldr w17, [x16]
                                                          0x11000631, //    add w17, w17, #1
                                                          0xb9000211, //    str w17, [x16]
                                                          0x180000ef, //    ldr w15, =limit
                                                          0x6b0f023f, //    cmp w17, w15
                                                          0x54000063, //    b.lo 1f
                                                          0x58000110, //    ldr x16, =gate
                                                          0x3900021f, //    strb wzr, [x16]
                                                          0x58000110, // 1: ldr x16, =body
                                                          0xd61f0200, //    br x16
                                                          limit};
    image.bytes.append(reinterpret_cast<const char*>(words.data()), probe_size);
    image.fixups.insert(image.fixups.end(), {{at + 56, false, Fixup::Base::Counters, counter},
                                             {at + 64, false, Fixup::Base::Module, gate},
                                             {at + 72, false, Fixup::Base::Module, body}});
}

// CONTRIBUTING.md argues these steps from the architecture's manual.
void publish(std::span<char> code) {
    __builtin___clear_cache(code.data(), code.data() + code.size());
    if (!is_code_cached_by_physical_address())
        empty_instruction_caches();
    interrupt_all_cpus();
}

} // namespace halo::host
