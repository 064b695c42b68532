#include "base/error.hpp"
#include "target/arena.hpp"
#include "tests/unit/target/own_room.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Base = Fixup::Base;

std::uint64_t slot = 0;

/// The test is the process, and `slot` is at address 0 of its module.
class Placing : public testing::Test {
protected:
    Placing() { OwnRoom::map_table(regions.arena); }

    /// An image of `count` functions, each of one byte and with an FDE.
    static Image with_frames(std::int32_t count) {
        std::vector<std::int32_t> words(count);
        for (std::int32_t i = 0; i < count; ++i)
            words.insert(words.end(),
                         {12, 1, count - 1 - i - 4 * static_cast<std::int32_t>(words.size() + 2), 1});
        words.push_back(0);
        return {.bytes = {reinterpret_cast<char*>(words.data()), 4 * words.size()},
                .frames = static_cast<std::uint32_t>(4 * count)};
    }

    [[nodiscard]] std::span<const abi::FrameEntry> table() const {
        return {reinterpret_cast<abi::FrameEntry*>(layout.room.spares.start), layout.room.spares.size() / 8};
    }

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
    const Layout layout = OwnRoom::layout();
    const std::uint64_t address = layout.arena.start;
    ModuleMemory memory{getpid(), getpid()};
    Arena arena{memory, bias, layout, "token"};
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
    EXPECT_LE(next.counters + 8, placed.counters);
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
             {.bytes = bytes, .frames = 8},
             {.bytes = bytes, .debug = {.symbols = {{"f"}}, .dwarf = {{".debug_addr", bytes, {25}}}}},
             {.bytes = bytes, .debug = {.symbols = {{"f"}}, .dwarf = std::vector<DebugInfo::Dwarf>(99)}},
             {.bytes = bytes, .assumed = {{0, 12345}}}})
        EXPECT_THROW(arena.place(malformed, 0), Error);
    EXPECT_EQ(arena.place(image, 0).start, first + 64);
}

TEST_F(Placing, NoiseNeverWritesOutsideItsImage) {
    const Placement first = arena.place(image, 0);
    const std::uint64_t orders = address + offsetof(abi::ArenaHeader, orders);
    const std::string before = bytes_at(orders, first.end - orders);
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
    EXPECT_EQ(bytes_at(orders, before.size()), before);
}

TEST_F(Placing, KeepsTheTableSortedAndLeadsEachEntryToItsFrame) {
    arena.place(with_frames(5), 0);
    const Placement placed = arena.place(with_frames(3), 0);
    EXPECT_TRUE(std::ranges::is_sorted(table(), {}, &abi::FrameEntry::start));
    for (int function = 0; function < 3; ++function) {
        const auto [start, description] = table()[5 + function];
        const std::uint64_t field = layout.room.table_header + description + 8;
        EXPECT_EQ(layout.room.table_header + start, placed.start + function);
        EXPECT_EQ(field + value_at<std::int32_t>(field), placed.start + function);
    }
    EXPECT_EQ(layout.room.table_header + table()[8].start, layout.arena.end);
}

TEST_F(Placing, ALaterArenaKeepsTheFramesThatLieBeforeIt) {
    const Placement kept = arena.place(with_frames(2), 0);
    Layout later = layout;
    later.arena.start = page_up(kept.end);
    later.kept = {{.code = {address, kept.end}}};
    image.bytes.resize(2 * OwnRoom::page);
    arena.place(image, 0);
    arena.place(with_frames(2), 0); // as a parent may, after the fork

    Arena next(memory, bias, later, "token");
    ASSERT_NE(mmap(OwnRoom::table, OwnRoom::page, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                   next.release_descriptors().arena.get(), static_cast<off_t>(later.arena.size())),
              MAP_FAILED);
    const Placement added = next.place(with_frames(1), 0);
    EXPECT_EQ(layout.room.table_header + table()[1].start, kept.start + 1);
    EXPECT_EQ(layout.room.table_header + table()[2].start, added.start);
    EXPECT_EQ(layout.room.table_header + table()[3].start, layout.arena.end);
}

TEST_F(Placing, AnArenaInThePlaceOfAnEarlierOneLeavesTheFramesAboveItWhereTheyAre) {
    const auto attach = [&](std::optional<Arena>& next, const Layout& where) {
        next.emplace(memory, bias, where, "token");
        ASSERT_NE(mmap(OwnRoom::table, OwnRoom::page, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                       next->release_descriptors().arena.get(), static_cast<off_t>(where.arena.size())),
                  MAP_FAILED);
    };
    Layout upper = layout;
    upper.kept = {{.code = {address, arena.place(with_frames(2), 0).end}}};
    upper.arena.start += OwnRoom::size / 2;
    std::optional<Arena> next;
    attach(next, upper);
    const Placement kept = next->place(with_frames(1), 0);
    const auto middle = static_cast<std::int32_t>(table().size() / 2);
    EXPECT_EQ(layout.room.table_header + table()[middle].start, kept.start);

    Layout lower = layout;
    lower.arena.end = upper.arena.start - OwnRoom::page;
    lower.kept = {{.code = {upper.arena.start, kept.end}}};
    attach(next, lower);
    const Placement added = next->place(with_frames(middle), 0);
    EXPECT_EQ(layout.room.table_header + table()[0].start, added.start);
    EXPECT_THROW(next->place(with_frames(1), 0), RoomUsedUp);
    EXPECT_EQ(layout.room.table_header + table()[middle].start, kept.start);
    EXPECT_TRUE(std::ranges::is_sorted(table(), {}, &abi::FrameEntry::start));
}

TEST_F(Placing, RefusesCodeWhoseFramesTheProcessWouldNotSee) {
    ASSERT_EQ(mprotect(OwnRoom::table, OwnRoom::page, PROT_READ | PROT_WRITE), 0);
    OwnRoom::table[0] = 1;
    EXPECT_THAT([&] { arena.place(with_frames(1), 0); }, ThrowsMessage<Error>(HasSubstr("unwind tables")));
}

TEST_F(Placing, EndsWhenTheTableOfFramesIsFull) {
    arena.place(with_frames(static_cast<std::int32_t>(table().size()) - 1), 0);
    EXPECT_THAT([&] { arena.place(with_frames(1), 0); }, ThrowsMessage<Error>(HasSubstr("used up")));
}

TEST_F(Placing, ExperimentsLeaveRoomForAWinner) {
    image.bytes.resize(OwnRoom::size / 8);
    const auto experiment_without_end = [&] {
        for (int count = 0; count < 8; ++count)
            arena.place(image, 0, Arena::Use::Experiment);
    };
    EXPECT_THAT(experiment_without_end, ThrowsMessage<Error>(HasSubstr("used up")));
    EXPECT_LE(arena.place(image, 0).end, layout.arena.end);
}

TEST_F(Placing, AnInstrumentedImageGrowsWithoutMoving) {
    Image shard = with_frames(3);
    shard.counters_size = 64;
    shard.pools_counters = true;
    shard.entries = {{Entry::Way::Copy, 16, 2}};
    image.fixups = {{.base = Base::Copy, .slot = 16}};
    const auto first = arena.place(std::array<const Image*, 2>{&shard, &image}, 0, Arena::Use::Experiment);
    const auto grown = arena.place(std::array<const Image*, 3>{&shard, &shard, &image}, 0,
                                   Arena::Use::Experiment, {first[0]});
    EXPECT_EQ(grown[0].start, first[0].start);
    EXPECT_GE(grown[1].start, first[1].end);
    EXPECT_EQ(grown[1].counters, first[0].counters + 64);
    EXPECT_EQ(value_at<std::uint64_t>(grown[2].start), first[0].start + 2);
}

TEST_F(Placing, LeavesLinesOutBeforeTheyCrowdOutCode) {
    image.debug = {.symbols = {{"f"}}, .dwarf = {{".debug_line", std::string(OwnRoom::size / 16, 'd')}}};
    for (int count = 0; count < 4; ++count)
        EXPECT_GT(arena.place(image, 0).symbol_file.size(), OwnRoom::size / 16);
    EXPECT_LT(arena.place(image, 0).symbol_file.size(), 1024);
}

TEST_F(Placing, ProcessCanNeitherWriteCodeNorShrinkARegion) {
    EXPECT_EQ(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, regions.arena.get(), 0), MAP_FAILED);
    EXPECT_LT(pwrite(regions.arena.get(), "x", 1, 0), 0);
    EXPECT_LT(ftruncate(regions.arena.get(), 0), 0);
    EXPECT_LT(ftruncate(regions.ring.get(), 0), 0);
}

} // namespace
} // namespace halo
