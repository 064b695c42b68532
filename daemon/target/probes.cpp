#include "target/probes.hpp"

#include <cstring>

namespace halo {

Image make_probes(std::span<const FunctionRecord* const> functions, std::uint32_t limit) {
    using namespace std::string_view_literals;
    Image probes;
    const auto set = [&](std::size_t position, std::uint32_t value) {
        std::memcpy(&probes.bytes[position], &value, sizeof value);
    };
    for (const FunctionRecord* function : functions) {
        const std::uint32_t at = probes.bytes.size();
        const std::int64_t counter = std::exchange(probes.counters_size, probes.counters_size + 4);
        probes.bytes += "\xff\x05...."        // incl count(%rip)
                        "\x81\x3d........"    // cmpl $limit, count(%rip)
                        "\x72\x07"            // jb 1f
                        "\xc6\x05....\x00"    // movb $0, gate(%rip)
                        "\xe9....\xcc\xcc"sv; // 1: jmp body
        set(at + 12, limit);
        probes.fixups.insert(
            probes.fixups.end(),
            {{at + 2, true, Fixup::Base::Counters, counter - 4},
             {at + 8, true, Fixup::Base::Counters, counter - 8},
             {at + 20, true, Fixup::Base::Module, static_cast<std::int64_t>(function->gate) - 5},
             {at + 26, true, Fixup::Base::Module, static_cast<std::int64_t>(function->body()) - 4}});
    }
    // A CIE with the rules at a function's entry, one FDE for all the probes, and the end.
    probes.frames = probes.bytes.size();
    probes.bytes += "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
                    "\x10\0\0\0\x1c\0\0\0........\0\0\0\0"
                    "\0\0\0\0"sv;
    set(probes.frames + 32, -(probes.frames + 32));
    set(probes.frames + 36, probes.frames);
    return probes;
}

} // namespace halo
