#include "attach/seccomp_filter.hpp"

#include "processor/host.hpp"

#include <linux/seccomp.h>

#include <cstddef>
#include <map>

namespace halo {
namespace {

/// Nothing stands for any value.
using Word = std::optional<std::uint32_t>;

struct Machine {
    Word a = 0;
    Word x = 0;
    std::array<Word, BPF_MEMWORDS> memory{};
};

/// Forgets what two paths to one instruction disagree on.
void merge(Machine& into, const Machine& other) {
    const auto keep_common = [](Word& word, Word second) {
        if (word != second)
            word.reset();
    };
    keep_common(into.a, other.a);
    keep_common(into.x, other.x);
    for (std::size_t slot = 0; slot < into.memory.size(); ++slot)
        keep_common(into.memory[slot], other.memory[slot]);
}

Word load_field(const SystemCall& call, std::uint32_t offset) {
    if (offset == offsetof(seccomp_data, nr))
        return call.number;
    if (offset == offsetof(seccomp_data, arch))
        return host::audit_architecture;
    if (offset < offsetof(seccomp_data, args) || offset >= sizeof(seccomp_data))
        return std::nullopt;
    const auto& argument = call.arguments[(offset - offsetof(seccomp_data, args)) / 8];
    return argument ? Word(*argument >> (offset % 8 * 8)) : std::nullopt;
}

Word calculate(unsigned operation, Word a, Word b) {
    // libseccomp masks both halves of an argument, even where the mask is empty.
    if (operation == BPF_AND && (a == 0U || b == 0U))
        return 0;
    if (!a || !b)
        return std::nullopt;
    switch (operation) {
    case BPF_ADD:
        return *a + *b;
    case BPF_SUB:
        return *a - *b;
    case BPF_MUL:
        return *a * *b;
    case BPF_DIV:
        return *a / *b;
    case BPF_AND:
        return *a & *b;
    case BPF_OR:
        return *a | *b;
    case BPF_XOR:
        return *a ^ *b;
    case BPF_LSH:
        return *b < 32 ? Word(*a << *b) : std::nullopt;
    case BPF_RSH:
        return *b < 32 ? Word(*a >> *b) : std::nullopt;
    case BPF_NEG:
        return -*a;
    default:
        return std::nullopt;
    }
}

std::optional<bool> compare(unsigned operation, Word a, Word b) {
    if (!a || !b)
        return std::nullopt;
    switch (operation) {
    case BPF_JEQ:
        return *a == *b;
    case BPF_JGT:
        return *a > *b;
    case BPF_JGE:
        return *a >= *b;
    case BPF_JSET:
        return (*a & *b) != 0;
    default:
        return std::nullopt;
    }
}

Word operand(const sock_filter& instruction, const Machine& machine) {
    return BPF_SRC(instruction.code) == BPF_X ? machine.x : instruction.k;
}

/// Runs an instruction that neither jumps nor returns. False if it is invalid, or may end the program.
bool execute(const sock_filter& instruction, const SystemCall& call, Machine& machine) {
    const unsigned kind = BPF_CLASS(instruction.code);
    const std::uint32_t k = instruction.k;
    if (kind == BPF_ALU) {
        const Word value = operand(instruction, machine);
        // A division by zero returns 0, which kills the thread.
        if (BPF_OP(instruction.code) == BPF_DIV && value.value_or(0) == 0)
            return false;
        machine.a = calculate(BPF_OP(instruction.code), machine.a, value);
        return true;
    }
    if (kind == BPF_MISC) {
        machine.a = machine.x = BPF_MISCOP(instruction.code) == BPF_TAX ? machine.a : machine.x;
        return true;
    }

    Word& target = kind == BPF_LD || kind == BPF_ST ? machine.a : machine.x;
    const bool stores = kind == BPF_ST || kind == BPF_STX;
    const unsigned mode = BPF_MODE(instruction.code);
    if ((stores || mode == BPF_MEM) && k >= BPF_MEMWORDS)
        return false;
    if (stores)
        machine.memory[k] = target;
    else if (mode == BPF_MEM)
        target = machine.memory[k];
    else if (mode == BPF_IMM)
        target = k;
    else if (mode == BPF_LEN)
        target = sizeof(seccomp_data);
    else if (mode == BPF_ABS)
        target = load_field(call, k);
    else
        return false;
    return true;
}

bool is_permission(Word verdict) {
    const std::uint32_t action = verdict.value_or(SECCOMP_RET_KILL) & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

} // namespace

// Jumps go only forwards, so one pass that merges the paths into each instruction covers them all.
bool filter_allows(std::span<const sock_filter> filter, const SystemCall& call) {
    std::map<std::size_t, Machine> pending{{0, Machine{}}};
    const auto reach = [&](std::size_t position, const Machine& machine) {
        merge(pending.try_emplace(position, machine).first->second, machine);
    };

    while (!pending.empty()) {
        auto [position, machine] = *pending.begin();
        pending.erase(pending.begin());
        if (position >= filter.size())
            return false;
        const sock_filter& instruction = filter[position];
        const std::size_t next = position + 1;

        if (BPF_CLASS(instruction.code) == BPF_RET) {
            if (!is_permission(BPF_RVAL(instruction.code) == BPF_A ? machine.a : instruction.k))
                return false;
        } else if (instruction.code == (BPF_JMP | BPF_JA)) {
            reach(next + instruction.k, machine);
        } else if (BPF_CLASS(instruction.code) == BPF_JMP) {
            const auto taken = compare(BPF_OP(instruction.code), machine.a, operand(instruction, machine));
            if (taken.value_or(true))
                reach(next + instruction.jt, machine);
            if (!taken.value_or(false))
                reach(next + instruction.jf, machine);
        } else if (execute(instruction, call, machine)) {
            reach(next, machine);
        } else {
            return false;
        }
    }
    return true;
}

} // namespace halo
