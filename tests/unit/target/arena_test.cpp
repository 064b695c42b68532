#include "base/error.hpp"
#include "target/arena.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

namespace halo {
namespace {

using Base = Fixup::Base;

std::uint64_t slot = 0;

/// The test is the process, and `slot` is at address 0 of its module.
class Placing : public testing::Test {
protected:
    [[nodiscard]] std::string bytes_at(std::uint64_t start, std::size_t size) const {
        std::string bytes(size, '\0');
        check(pread(regions.arena.get(), bytes.data(), size, static_cast<off_t>(start - address)), "read");
        return bytes;
    }

    template <typename Value>
    [[nodiscard]] Value value_at(std::uint64_t start) const {
        Value value;
        bytes_at(start, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }

    const std::uint64_t bias = reinterpret_cast<std::uint64_t>(&slot);
    const std::uint64_t address = (bias & ~std::uint64_t{4095}) + (1 << 30);
    ProcessMemory memory{getpid()};
    Arena arena{memory, bias, address, "token", 1e9};
    Regions regions = arena.release_descriptors();
    Image image{.bytes = std::string(32, 'x'), .entry = 4};
};

TEST_F(Placing, AppliesFixups) {
    slot = 0xabcdef;
    image.counters_size = 8;
    image.fixups = {{0, false, Base::Image, 3},
                    {8, false, Base::Slot, 1},
                    {16, false, Base::Counters},
                    {28, true, Base::Module, 100}};
    const Placement placed = arena.place(image, 0);
    EXPECT_EQ(placed.entry, placed.start + 4);
    EXPECT_EQ(value_at<std::uint64_t>(placed.start), placed.start + 3);
    EXPECT_EQ(value_at<std::uint64_t>(placed.start + 8), slot + 1);
    EXPECT_EQ(value_at<std::uint64_t>(placed.start + 16), placed.counters);
    EXPECT_EQ(placed.start + 28 + value_at<std::int32_t>(placed.start + 28), bias + 100);

    const Placement next = arena.place(image, 0);
    EXPECT_GE(next.start, placed.end);
    EXPECT_GE(next.counters, placed.counters + 8);
}

TEST_F(Placing, RefusesMalformedImagesAndTakesNoRoomForThem) {
    const std::uint64_t first = arena.place(image, 0).start;
    const std::string& bytes = image.bytes;
    for (const Image& malformed : std::vector<Image>{
             {},
             {.bytes = bytes, .entry = 32},
             {.bytes = bytes, .frames = 32},
             {.bytes = bytes, .counters_size = ~0U},
             {.bytes = bytes, .fixups = {{25, false}}},
             {.bytes = bytes, .fixups = {{29, true}}},
             {.bytes = bytes, .fixups = {{~0U, false}}},
             {.bytes = bytes, .fixups = {{0, false, std::bit_cast<Base>(std::uint8_t{99})}}},
             {.bytes = bytes, .fixups = {{0, true, Base::Module, std::int64_t{1} << 40}}},
             {.bytes = bytes, .fixups = {{0, false, Base::Slot, 0, -bias}}},
             {.bytes = bytes, .frames = 8, .debug = {.dwarf = {{".debug_addr", bytes, {25}}}}},
             {.bytes = bytes, .frames = 8, .debug = {.dwarf = std::vector<DebugInfo::Dwarf>(99)}},
             {.bytes = bytes, .assumed = {{0, 12345}}}})
        EXPECT_THROW(arena.place(malformed, 0), Error);
    EXPECT_EQ(arena.place(image, 0).start, first + 64);
}

TEST_F(Placing, NoiseNeverWritesOutsideItsImage) {
    const Placement first = arena.place(image, 0);
    const std::string before = bytes_at(address, first.end - address);
    std::mt19937 random(1);
    std::uint64_t end = first.end;
    for (int round = 0; round < 2000; ++round) {
        Image noise{.bytes = std::string(random() % 80, 'n')};
        noise.fixups = {{static_cast<std::uint32_t>(random() % 100 - 10), random() % 2 == 0,
                         static_cast<Base>(random() % 9), static_cast<std::int32_t>(random())}};
        try {
            end = arena.place(noise, 0).end;
        } catch (const Error&) {
            ASSERT_EQ(bytes_at(end, 256), std::string(256, '\0'));
        }
    }
    EXPECT_GT(end, first.end);
    EXPECT_EQ(bytes_at(address, before.size()), before);
}

TEST_F(Placing, EndsWhenTheTableOfFramesIsFull) {
    image.frames = 16;
    for (unsigned count = 1; count <= abi::max_images; ++count)
        ASSERT_EQ(arena.place(image, 0).frames_needed, count);
    EXPECT_THAT([&] { arena.place(image, 0); }, testing::ThrowsMessage<Error>(testing::HasSubstr("used up")));
}

TEST_F(Placing, LeavesLinesOutBeforeTheyCrowdOutCode) {
    image.frames = 16;
    image.debug.dwarf = {{".debug_line", std::string(Arena::dwarf_size / 4, 'd')}};
    for (int count = 0; count < 16; ++count)
        arena.place(image, 0);
    const auto size_of = [&](unsigned number) {
        return value_at<abi::SymbolFile>(address + offsetof(abi::ArenaHeader, symbol_files) +
                                         number * sizeof(abi::SymbolFile))
            .size;
    };
    EXPECT_GT(size_of(3), Arena::dwarf_size / 4);
    EXPECT_LT(size_of(4), 1024);

    image.bytes.resize(Arena::code_size - Arena::dwarf_size);
    EXPECT_THAT([&] { arena.place(image, 0); }, testing::ThrowsMessage<Error>(testing::HasSubstr("used up")));
}

TEST_F(Placing, ProcessCanNeitherWriteCodeNorShrinkARegion) {
    EXPECT_EQ(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, regions.arena.get(), 0), MAP_FAILED);
    EXPECT_LT(pwrite(regions.arena.get(), "x", 1, 0), 0);
    EXPECT_LT(ftruncate(regions.arena.get(), 0), 0);
    EXPECT_LT(ftruncate(regions.ring.get(), 0), 0);
}

} // namespace
} // namespace halo
