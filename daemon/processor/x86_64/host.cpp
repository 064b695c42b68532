#include "processor/host.hpp"

#include <linux/audit.h>

#include <cstring>

namespace halo::host {

using namespace std::string_view_literals;

const unsigned audit_architecture = AUDIT_ARCH_X86_64;
const RegisterNumbers registers{.stack_pointer = 7, .frame_pointer = 6, .return_address = 16};
const FrameRule entry_rule{.cfa_offset = 8, .return_address = -8};
// The kernel builds it with frame pointers.
const FrameRule vdso_rule{FrameRule::Base::FramePointer, 16, -8, -16};
const std::string_view entry_cie = "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"sv;

std::uint64_t without_signature(std::uint64_t address) {
    return address;
}

const std::uint32_t probe_size = 32;

void add_probe(Image& image, std::int64_t counter, std::uint32_t limit, std::int64_t gate,
               std::int64_t body) {
    const std::uint32_t at = image.bytes.size();
    image.bytes += "\xff\x05...."        // incl count(%rip)
                   "\x81\x3d........"    // cmpl $limit, count(%rip)
                   "\x72\x07"            // jb 1f
                   "\xc6\x05....\x00"    // movb $0, gate(%rip)
                   "\xe9....\xcc\xcc"sv; // 1: jmp body
    std::memcpy(&image.bytes[at + 12], &limit, sizeof limit);
    image.fixups.insert(image.fixups.end(), {{at + 2, true, Fixup::Base::Counters, counter - 4},
                                             {at + 8, true, Fixup::Base::Counters, counter - 8},
                                             {at + 20, true, Fixup::Base::Module, gate - 5},
                                             {at + 26, true, Fixup::Base::Module, body - 4}});
}

// Stores are seen in their order, also by the fetching of instructions that have never run.
void publish(std::span<char> /*code*/) {}

} // namespace halo::host
