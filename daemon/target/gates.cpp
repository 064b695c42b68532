#include "target/gates.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr std::string_view landing = abi::gate_landing;
constexpr std::string_view load = abi::gate_load;
constexpr unsigned load_size = 7;
constexpr unsigned plain_check_size = 16;

} // namespace

void Gates::verify(const FunctionRecord& function) const {
    const bool lands = function.check_size == plain_check_size + 2 * landing.size();
    const std::uint64_t start = function.entry + (lands ? landing.size() : 0);
    const std::string check = memory_.read(bias_ + start, load_size);
    // The first byte may be a breakpoint or a uprobe.
    if ((!lands && function.check_size != plain_check_size) || !check.substr(1).starts_with(load.substr(1)) ||
        start + load_size + read_at<std::int32_t>(check, load.size()) != function.gate) {
        if (!memory_.is_loaded())
            throw OutOfReach();
        throw Error(
            "its code is not what its records describe: a debugger has changed it, or the file is damaged");
    }
}

void Gates::set(const FunctionRecord& function, std::uint8_t bits, std::uint64_t target) const {
    const std::uint64_t gate = bias_ + function.gate;
    const auto word = memory_.read<std::uint64_t>(gate);
    const bool moves = bits != 0 && word >> 8 != target;
    if (!moves && static_cast<std::uint8_t>(word) == bits)
        return;
    verify(function);
    if (moves && static_cast<std::uint8_t>(word) != 0)
        memory_.write(gate, std::uint8_t{0});
    if (moves)
        memory_.write_bytes(gate + 1, {reinterpret_cast<const char*>(&target), sizeof word - 1});
    memory_.write(gate, bits);
}

void Gates::route(const FunctionRecord& function, std::uint64_t target) const {
    // Someone who has stopped at the entry expects the code that follows it.
    if (target != 0 && memory_.read<char>(bias_ + function.entry) == '\xcc')
        throw Error("a debugger has a breakpoint at the entry of one of its hot functions");
    set(function, target == 0 ? 0 : abi::Diverted, target);
}

bool Gates::is_diverted(const FunctionRecord& function) const {
    return memory_.read<std::uint8_t>(bias_ + function.gate) & abi::Diverted;
}

void Gates::set_waking(const FunctionRecord& function, bool waking) const {
    const auto word = memory_.read<std::uint64_t>(bias_ + function.gate);
    const std::uint8_t diverted = word & abi::Diverted;
    set(function, diverted | (waking ? abi::Waking : 0), diverted ? word >> 8 : bias_ + function.body());
}

void Gates::close_all(const std::vector<FunctionRecord>& functions,
                      const std::function<bool(const FunctionRecord&)>& keep) const {
    std::uint64_t first = ~std::uint64_t{0};
    std::uint64_t last = 0;
    for (const FunctionRecord& function : functions) {
        first = function.gate ? std::min(first, function.gate) : first;
        last = std::max(last, function.gate);
    }
    const std::string gates = last ? memory_.read(bias_ + first, last - first + 1) : "";
    for (const FunctionRecord& function : functions) {
        if (function.gate == 0 || gates[function.gate - first] == 0)
            continue;
        if (keep && keep(function))
            set_waking(function, false);
        else
            route(function, 0);
    }
}

} // namespace halo
