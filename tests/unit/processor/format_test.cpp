#include "processor/format.hpp"

#include "shim/processor/aarch64/file.hpp"

#include <gtest/gtest.h>

#include <random>

namespace halo {
namespace {

using enum Fixup::Field;

// As the assembler makes them, with 0 in the fields.
constexpr std::uint32_t adrp = 0x90000000;
constexpr std::uint32_t add = 0x91000001;
constexpr std::uint32_t load_word = 0xf9400001;
constexpr std::uint32_t load_vector = 0x3dc00001;
constexpr std::uint32_t call = 0x94000000;

const Format& arm = aarch64_format();

std::string bytes_of(const std::vector<std::uint32_t>& words) {
    return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

TEST(ArmFormat, WritesWhatALinkerDoes) {
    EXPECT_EQ(arm.with_field(adrp, Page, 0x1c04, 0x2ffa8), 0xd0000160);
    EXPECT_EQ(arm.with_field(load_word, InPage, 0x1c08, 0x2ffa8), 0xf947d401);
    EXPECT_EQ(arm.with_field(call, Shortcut, 0x1c14, 0xd90), 0x97fffc5f);
}

TEST(ArmFormat, ReadsWhatItHasWritten) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 1000; ++round) {
        const std::uint64_t place = (1ULL << 40) + random() % (1 << 20) * 4;
        const std::uint64_t target = (place + random() % (1ULL << 32) - (1ULL << 31)) & -16;
        for (const std::uint32_t second : {add, load_word, load_vector})
            ASSERT_EQ(arm.witnessed(bytes_of({arm.with_field(adrp, Page, place, target).value(),
                                              arm.with_field(second, InPage, place + 4, target).value()}),
                                    place),
                      target);
    }
}

TEST(ArmFormat, LeavesACallOnItsStubBeyondItsReach) {
    constexpr std::uint64_t place = 1ULL << 32;
    constexpr std::uint64_t reach = 128 << 20;
    constexpr std::uint32_t to_stub = call + 5;
    for (const std::uint64_t target : {place - reach, place + reach - 4})
        EXPECT_EQ(arm.witnessed(bytes_of({arm.with_field(to_stub, Shortcut, place, target).value()}), place),
                  target);
    for (const std::uint64_t target : {place - reach - 4, place + reach})
        EXPECT_EQ(arm.with_field(to_stub, Shortcut, place, target), to_stub);
}

TEST(ArmFormat, RefusesWhatAnInstructionCannotHold) {
    EXPECT_EQ(arm.with_field(adrp, Page, 0, 1ULL << 32), std::nullopt);
    EXPECT_EQ(arm.with_field(load_vector, InPage, 0, 8), std::nullopt);
    EXPECT_EQ(arm.with_field(add, Page, 0, 0), std::nullopt);
    EXPECT_EQ(x86_64_format().with_field(adrp, Page, 0, 0), std::nullopt);
}

TEST(ArmFormat, FindsTheGateBehindABreakpoint) {
    std::vector words(std::begin(abi::aarch64::check), std::end(abi::aarch64::check));
    words.push_back(-100);
    words[0] = 0xd4200000;
    EXPECT_TRUE(arm.is_breakpoint(bytes_of(words)));
    EXPECT_EQ(arm.gate_of(bytes_of(words), 1000, abi::aarch64::check_size),
              1000 + sizeof abi::aarch64::check - 100);
    words[3] = 0;
    EXPECT_EQ(arm.gate_of(bytes_of(words), 1000, abi::aarch64::check_size), std::nullopt);
}

} // namespace
} // namespace halo
