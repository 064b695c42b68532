#include "target/probes.hpp"
#include "processor/host.hpp"

#include <cstring>

namespace halo {

Image make_probes(std::span<const FunctionRecord* const> functions, std::uint32_t limit) {
    using namespace std::string_view_literals;
    Image probes;
    const auto set = [&](std::size_t position, std::uint32_t value) {
        std::memcpy(&probes.bytes[position], &value, sizeof value);
    };
    for (const FunctionRecord* function : functions)
        host::add_probe(probes, std::exchange(probes.counters_size, probes.counters_size + 4), limit,
                        static_cast<std::int64_t>(function->gate),
                        static_cast<std::int64_t>(function->body()));
    // A CIE with the rules at a function's entry, one FDE for all the probes, and the end.
    probes.frames = probes.bytes.size();
    probes.bytes += host::entry_cie;
    probes.bytes += "\x10\0\0\0\x1c\0\0\0........\0\0\0\0"
                    "\0\0\0\0"sv;
    set(probes.frames + 32, -(probes.frames + 32));
    set(probes.frames + 36, probes.frames);
    return probes;
}

} // namespace halo
