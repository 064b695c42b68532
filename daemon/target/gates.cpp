#include "target/gates.hpp"

#include "base/address_range.hpp"
#include "base/bytes.hpp"
#include "base/error.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

std::uint64_t closed(std::uint64_t word) {
    return word >> 8 << 8;
}

} // namespace

void Gates::verify(const FunctionRecord& function) const {
    if (!function.has_check(memory_.read(bias_ + function.entry, FunctionRecord::telling_bytes())))
        throw Error(
            "its code is not what its records describe: a debugger has changed it, or the file is damaged");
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
    if (target != 0 && Format::native().is_breakpoint(memory_.read(bias_ + function.entry, 4)))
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

void Gates::rewrite(std::uint64_t first, std::uint64_t last,
                    const std::function<void(std::span<std::uint64_t>)>& change) const {
    const std::string bytes = memory_.read(bias_ + first, last + word_size - first);
    std::vector<std::uint64_t> held(bytes.size() / word_size);
    std::memcpy(held.data(), bytes.data(), bytes.size());
    std::vector<std::uint64_t> wanted = held;
    change(wanted);
    // An address changes only while its gate is closed.
    const auto write = [&](const auto& next) {
        for (std::size_t from = 0; from < held.size(); ++from) {
            if (next(held[from], wanted[from]) == held[from])
                continue;
            const std::uint64_t address = bias_ + first + from * word_size;
            const std::size_t to = std::min(held.size(), from + (page_up(address + 1) - address) / word_size);
            for (std::size_t index = from; index < to; ++index)
                held[index] = next(held[index], wanted[index]);
            memory_.write_bytes(address,
                                {reinterpret_cast<const char*>(&held[from]), (to - from) * word_size});
            from = to - 1;
        }
    };
    write([](std::uint64_t is, std::uint64_t due) { return closed(is) == closed(due) ? is : closed(is); });
    write([](std::uint64_t is, std::uint64_t due) { return closed(is) == closed(due) ? is : closed(due); });
    write([](std::uint64_t /*is*/, std::uint64_t due) { return due; });
}

void Gates::route_all(const Routes& routes) const {
    if (routes.empty())
        return;
    rewrite(routes.front().gate, routes.back().gate, [&](std::span<std::uint64_t> words) {
        for (const auto& [gate, target] : routes) {
            std::uint64_t& word = words[(gate - routes.front().gate) / word_size];
            word = target == 0 ? closed(word) : target << 8 | abi::Diverted;
        }
    });
}

void Gates::set_all_waking(std::span<const FunctionRecord* const> functions, bool waking) const {
    if (functions.empty())
        return;
    rewrite(functions.front()->gate, functions.back()->gate, [&](std::span<std::uint64_t> words) {
        for (const FunctionRecord* function : functions) {
            std::uint64_t& word = words[(function->gate - functions.front()->gate) / word_size];
            if (!waking)
                word &= ~std::uint64_t{abi::Waking};
            else
                word = (word & abi::Diverted ? word : (bias_ + function->body()) << 8) | abi::Waking;
        }
    });
}

void Gates::close_all(AddressRange section) const {
    if (section.size() >= word_size)
        rewrite(section.start, section.start + (section.size() / word_size - 1) * word_size,
                [](std::span<std::uint64_t> words) { std::ranges::transform(words, words.begin(), closed); });
}

void Gates::close_all(const std::vector<FunctionRecord>& functions,
                      const std::function<bool(const FunctionRecord&)>& keep) const {
    std::uint64_t first = ~std::uint64_t{0};
    std::uint64_t last = 0;
    for (const FunctionRecord& function : functions) {
        first = function.gate ? std::min(first, function.gate) : first;
        last = std::max(last, function.gate);
    }
    if (last == 0)
        return;
    rewrite(first, last, [&](std::span<std::uint64_t> words) {
        for (const FunctionRecord& function : functions) {
            std::uint64_t* word = function.gate ? &words[(function.gate - first) / word_size] : nullptr;
            if (word && *word != closed(*word))
                *word = keep && keep(function) ? *word & ~std::uint64_t{abi::Waking} : closed(*word);
        }
    });
}

} // namespace halo
