// The input as a seccomp filter. A call that it allows with unknown arguments, it must allow with any.

#include "attach/seccomp_filter.hpp"
#include "tests/fuzz/fuzz.hpp"

#include <fuzzer/FuzzedDataProvider.h>
#include <linux/seccomp.h>

#include <vector>

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    FuzzedDataProvider input(data, size);
    const auto byte = [&] { return input.ConsumeIntegral<std::uint8_t>(); };
    const SystemCall vague{.number = byte()};
    SystemCall exact = vague;
    for (auto& argument : exact.arguments)
        argument = byte();

    std::vector<sock_filter> filter;
    while (input.remaining_bytes() != 0)
        filter.push_back({byte(), input.ConsumeIntegralInRange<std::uint8_t>(0, 3),
                          input.ConsumeIntegralInRange<std::uint8_t>(0, 3),
                          input.ConsumeBool() ? input.ConsumeIntegral<std::uint32_t>() : byte()});
    filter.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
    filter.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_KILL));
    const bool allows_exact = filter_allows(filter, exact);
    require(allows_exact || !filter_allows(filter, vague));
    return 0;
}
