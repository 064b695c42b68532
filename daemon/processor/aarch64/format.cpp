#include "processor/format.hpp"

#include "base/bytes.hpp"
#include "shim/abi/runtime.hpp"
#include "shim/processor/aarch64/file.hpp"

#include <elf.h>

#include <algorithm>

namespace halo {
namespace {

/// A field of an instruction.
struct Bits {
    unsigned first;
    unsigned count;

    [[nodiscard]] constexpr std::uint32_t mask() const { return ((1U << count) - 1) << first; }
    [[nodiscard]] constexpr std::uint32_t of(std::uint32_t word) const { return (word & mask()) >> first; }
    [[nodiscard]] constexpr std::uint32_t set(std::uint32_t word, std::uint64_t value) const {
        return (word & ~mask()) | (value << first & mask());
    }
};

constexpr Bits branch_distance{0, 26};
constexpr Bits page_low{29, 2};
constexpr Bits page_high{5, 19};
constexpr Bits immediate{10, 12};
constexpr unsigned page_bits = 12;
constexpr unsigned page_distance_bits = page_low.count + page_high.count;

constexpr std::int64_t sign_extended(std::uint64_t value, unsigned bits) {
    return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr bool fits(std::int64_t value, unsigned bits) {
    return sign_extended(value, bits) == value;
}

/// 0, which is no instruction, past the end.
std::uint32_t word_at(std::string_view code, std::size_t index) {
    return code.size() < 4 * (index + 1) ? 0 : read_at<std::uint32_t>(code, 4 * index);
}

bool is_branch(std::uint32_t word) {
    return (word & 0x7c000000) == 0x14000000; // b or bl
}

bool is_adrp(std::uint32_t word) {
    return (word & 0x9f000000) == 0x90000000;
}

/// The logarithm of the unit of the immediate, in an addition, a load or a store.
std::optional<unsigned> scale_of(std::uint32_t word) {
    if ((word & 0x7fc00000) == 0x11000000)
        return 0;
    if ((word & 0x3b000000) != 0x39000000)
        return std::nullopt;
    const bool is_whole_vector = (word & 0xc4800000) == 0x04800000;
    return is_whole_vector ? 4 : word >> 30;
}

/// By `adrp` and the instruction after it. Against an erratum of the Cortex-A53, GNU ld may turn the first
/// into `adr`.
std::optional<std::uint64_t> named_by_pair(std::string_view code, std::uint64_t address) {
    const std::uint32_t first = word_at(code, 0);
    const std::uint32_t second = word_at(code, 1);
    const std::optional<unsigned> scale = scale_of(second);
    if (!scale || !is_adrp(first | 1U << 31))
        return std::nullopt;
    const std::int64_t distance =
        sign_extended(page_high.of(first) << page_low.count | page_low.of(first), page_distance_bits);
    const std::uint64_t page =
        is_adrp(first) ? ((address >> page_bits) + distance) << page_bits : address + distance;
    return page + (immediate.of(second) << *scale);
}

class ArmFormat final : public Format {
public:
    ArmFormat()
        : Format({.name = "AArch64",
                  .machine = EM_AARCH64,
                  .jump_slot = R_AARCH64_JUMP_SLOT,
                  .data_slot = R_AARCH64_GLOB_DAT,
                  .check_bytes = sizeof abi::aarch64::check + 4,
                  .witness_bytes = 8,
                  .plt_bytes = 20,
                  .most_code = 120 << 20,
                  .witness_section = abi::aarch64::witness_section,
                  .page_section = abi::aarch64::page_section,
                  .guard_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
                  .guard_bit = GNU_PROPERTY_AARCH64_FEATURE_1_BTI}) {}

    [[nodiscard]] std::optional<std::uint64_t> gate_of(std::string_view code, std::uint64_t address,
                                                       unsigned check_size) const override {
        using abi::aarch64::check;
        if (check_size != abi::aarch64::check_size || code.size() < facts.check_bytes)
            return std::nullopt;
        for (std::size_t index = 1; index < std::size(check); ++index)
            if (word_at(code, index) != check[index])
                return std::nullopt;
        return address + sizeof check + read_at<std::int32_t>(code, sizeof check);
    }

    [[nodiscard]] bool is_breakpoint(std::string_view code) const override {
        return (word_at(code, 0) & 0xffe0001f) == 0xd4200000;
    }

    [[nodiscard]] std::optional<std::uint64_t> witnessed(std::string_view code,
                                                         std::uint64_t address) const override {
        if (const std::uint32_t word = word_at(code, 0); is_branch(word))
            return address + 4 * sign_extended(branch_distance.of(word), branch_distance.count);
        return named_by_pair(code, address);
    }

    /// Under -z pac-plt, the slot may hold a signed address, and no stub but this one can use it.
    [[nodiscard]] std::optional<std::uint64_t> slot_behind(std::string_view code,
                                                           std::uint64_t address) const override {
        constexpr std::uint32_t authenticate = 0xd503219f; // autia1716
        const std::size_t start = word_at(code, 0) == abi::aarch64::check[0] ? 4 : 0;
        if (word_at(code, start / 4 + 3) == authenticate)
            throw Error("it was linked with -z pac-plt, whose calls new code cannot make");
        return named_by_pair(code.substr(start), address + start);
    }

    void find_helpers(std::string_view code, std::uint64_t address,
                      std::map<std::string, std::uint64_t>& helpers) const override {
        helpers["__stack_chk_guard"] = address + sizeof(abi::Runtime);
        for (auto& [name, place] : helpers) {
            const auto slot =
                named_by_pair(code.substr(std::min<std::uint64_t>(place - address, code.size())), place);
            if (!slot)
                throw damaged("its records do not match its code");
            place = *slot;
        }
    }

    [[nodiscard]] std::optional<std::uint32_t> with_field(std::uint32_t instruction, Fixup::Field field,
                                                          std::uint64_t address,
                                                          std::uint64_t target) const override {
        if (field == Fixup::Field::Shortcut && is_branch(instruction) && target % 4 == 0) {
            const std::int64_t distance = static_cast<std::int64_t>(target - address) / 4;
            return fits(distance, branch_distance.count) ? branch_distance.set(instruction, distance)
                                                         : instruction;
        }
        const auto pages = static_cast<std::int64_t>((target >> page_bits) - (address >> page_bits));
        if (field == Fixup::Field::Page && is_adrp(instruction) && fits(pages, page_distance_bits))
            return page_high.set(page_low.set(instruction, pages), pages >> page_low.count);
        const std::optional<unsigned> scale = scale_of(instruction);
        if (field == Fixup::Field::InPage && scale && target % (1U << *scale) == 0)
            return immediate.set(instruction, target % (1U << page_bits) >> *scale);
        return std::nullopt;
    }
};

} // namespace

const Format& aarch64_format() {
    static const ArmFormat format;
    return format;
}

} // namespace halo
