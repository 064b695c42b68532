#include "target/gates.hpp"

#include "base/error.hpp"
#include "format/bytes.hpp"
#include "shim/abi/runtime.hpp"

#include <algorithm>

namespace halo {
namespace {

/// A function takes turns among this many slots, so one is rewritten only long after a gate last selected it.
constexpr std::size_t slots_per_function = 6;

} // namespace

void Gates::verify(const FunctionRecord& function, bool closing) const {
    std::string check = memory_.read(bias_ + function.entry, abi::gate_check_size);
    // A breakpoint or a uprobe at the entry must not keep new code in.
    if (closing && check.front() == '\xcc')
        check.front() = '\x44';
    if (!check.starts_with("\x44\x0f\xb6\x1d") ||
        function.entry + 8 + read_at<std::int32_t>(check, 4) != function.gate)
        throw Error(
            "its code is not what its records describe: a debugger has changed it, or the file is damaged");
}

void Gates::route(const FunctionRecord& function, std::uint64_t target) const {
    verify(function, target == 0);
    const std::uint64_t gate = bias_ + function.gate;
    const std::uint8_t current = slot_of(function);
    if (target == 0) {
        if (current != 0)
            memory_.write(gate, std::uint8_t{0});
        return;
    }

    const auto slots = memory_.read<abi::Slots>(slots_);
    const std::uint64_t body = bias_ + function.body();
    std::vector<std::uint8_t> own;
    for (unsigned slot = 1; slot < abi::slot_count; ++slot)
        if (slots.body[slot] == body)
            own.push_back(slot);

    std::uint8_t chosen = 0;
    const auto ready = std::ranges::find(own, target, [&](std::uint8_t slot) { return slots.entry[slot]; });
    if (ready != own.end()) {
        chosen = *ready;
    } else {
        const auto* unused = std::find(slots.body + 1, std::end(slots.body), 0);
        const auto next = std::ranges::upper_bound(own, current);
        if (unused != std::end(slots.body) && own.size() < slots_per_function)
            chosen = unused - slots.body;
        else if (own.size() > 1)
            chosen = next == own.end() ? own.front() : *next;
        else
            throw Error("it has used up its {} dispatch slots; restart it to tune further",
                        abi::slot_count - 1);
        memory_.write(slots_ + offsetof(abi::Slots, body) + 8 * chosen, body);
        memory_.write(slots_ + offsetof(abi::Slots, entry) + 8 * chosen, target);
    }
    if (chosen != current)
        memory_.write(gate, chosen);
}

void Gates::reopen(const FunctionRecord& function, std::uint8_t slot) const {
    verify(function, false);
    if (memory_.read<abi::Slots>(slots_).body[slot] == bias_ + function.body())
        memory_.write(bias_ + function.gate, slot);
}

void Gates::close_all(const std::vector<FunctionRecord>& functions,
                      const std::function<bool(const FunctionRecord&)>& keep) const {
    // Only a function that owns a slot can be open.
    for (const std::uint64_t body : memory_.read<abi::Slots>(slots_).body) {
        const FunctionRecord* function = find_record(functions, body - bias_ - abi::gate_check_size);
        if (function && function->gate != 0 && !(keep && keep(*function)))
            route(*function, 0);
    }
}

} // namespace halo
