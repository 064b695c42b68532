#include "plan/image_plan.hpp"

#include "shim/abi/arena.hpp"

#include <gmock/gmock.h>

#include <random>

namespace halo {
namespace {

using testing::ElementsAre;
using testing::Pair;

constexpr std::uint64_t bias = 0x7000'0000;
constexpr AddressRange loaded{bias, bias + (1 << 24)};

const FileFacts file{.has_gate = [](std::uint64_t entry) { return entry % 48 != 0; },
                     .is_loop = [](std::uint64_t) { return false; },
                     .bytes = [](std::uint64_t) { return 1000; }};

/// An instrumented shard with its counters.
struct Counted {
    Image shard;
    std::vector<std::uint64_t> words;

    CountedFunction& add(std::uint64_t entry, std::uint64_t entries, std::uint32_t size = 50) {
        words.push_back(entries);
        return shard.counted.emplace_back(
            CountedFunction{.entry = entry,
                            .instructions = size,
                            .first_word = static_cast<std::uint32_t>(words.size() - 1),
                            .weights = "\x20",
                            .can_have_door = true,
                            .can_be_inlined = true});
    }
    void call(std::uint64_t callee, std::uint64_t count) {
        CountedFunction& caller = shard.counted.back();
        caller.calls.emplace_back(caller.weights.size(), callee);
        caller.weights += '\1';
        words.push_back(count);
    }
    void call_through_pointer(std::vector<std::uint64_t> ways) {
        CountedFunction& caller = shard.counted.back();
        caller.pointer_calls.push_back(caller.weights.size());
        caller.weights.append(abi::words_of_targets, '\0');
        ways.insert(ways.begin(), 0);
        ways.resize(abi::words_of_targets);
        words.insert(words.end(), ways.begin(), ways.end());
    }
    void add_to(PooledProfile& profile, std::uint64_t at = bias) {
        shard.counters_size = words.size() * sizeof words[0];
        profile.expect(shard);
        profile.add(shard, {reinterpret_cast<const char*>(words.data()), shard.counters_size}, at,
                    {at, at + loaded.size()});
    }
};

TEST(PooledProfile, AddsUpProcessesThatHaveTheFileAtDifferentAddresses) {
    PooledProfile profile;
    for (const std::uint64_t at : {bias, 2 * bias}) {
        Counted counted;
        counted.add(16, 10);
        counted.call_through_pointer({at + 32, 7, 0x123, 3});
        counted.add_to(profile, at);
    }
    const FunctionProfile& function = profile.functions().at(16);
    EXPECT_EQ(function.entries(), 20);
    EXPECT_THAT(function.targets.at(0),
                ElementsAre(Pair(0, 6), Pair(FunctionProfile::unlisted, 0), Pair(32, 14)));

    const std::string earlier = function.counters();
    profile.add(16, earlier);
    EXPECT_EQ(function.entries(), 40);
    EXPECT_EQ(function.targets.at(0).at(32), 28);
}

TEST(PooledProfile, RefusesCountersThatLieOutsideTheirFunction) {
    Counted counted;
    counted.add(16, 1).pointer_calls = {0};
    PooledProfile profile;
    EXPECT_THROW(counted.add_to(profile), std::runtime_error);
}

TEST(Plan, KeepsAMarkerThatDoesNextToNoWork) {
    Counted counted;
    counted.add(48, 1'000'000'000);
    counted.add(16, 100);
    PooledProfile profile;
    counted.add_to(profile);
    EXPECT_THAT(plan_image({}, profile, file, true).doors,
                testing::Contains(
                    testing::AllOf(testing::Field(&Door::function, 16), testing::Field(&Door::marker, 0))));
}

TEST(Plan, LeavesALongCallToItsLibrary) {
    Counted counted;
    counted.add(library_base(1) + 48, 1000);
    counted.add(library_base(1) + 96, 1000);
    counted.call(0, 10'000'000);
    PooledProfile profile;
    counted.add_to(profile);
    const ImagePlan plan = plan_image({}, profile, file, true);
    EXPECT_THAT(plan.shards.at(0).members,
                ElementsAre(testing::Field(&ShardFunction::entry, library_base(1) + 48)));
}

PooledProfile random_profile(unsigned seed) {
    std::mt19937 random(seed);
    const std::uint64_t functions = 20 + random() % 600;
    const auto any = [&] { return 16 * (1 + random() % functions); };
    Counted counted;
    for (std::uint64_t entry = 16; entry <= 16 * functions; entry += 16) {
        counted.add(entry, random() % 8 == 0 ? 0 : 1 << random() % 16, 5 + random() % 500).floats =
            random() % 20 == 0 ? FloatUse::Plain : FloatUse::None;
        for (unsigned calls = random() % 5; calls != 0; --calls)
            counted.call(any(), random() % 1000);
        if (random() % 4 == 0)
            counted.call_through_pointer({bias + any(), random() % 1000, bias + any(), random() % 100});
    }
    PooledProfile profile;
    counted.add_to(profile);
    return profile;
}

class Plans : public testing::TestWithParam<unsigned> {
protected:
    Plans() {
        for (const Shard& shard : plan.shards)
            for (const ShardFunction& member : shard.members)
                EXPECT_TRUE(members.emplace(member.entry, &member).second) << "it is in two shards";
    }

    void expect_no_cycle_from(std::uint64_t entry) {
        if (const auto [known, added] = is_done.try_emplace(entry); !added) {
            EXPECT_TRUE(known->second) << "direct calls lead back to " << entry;
            return;
        }
        for (const std::uint64_t callee : members.at(entry)->direct)
            expect_no_cycle_from(callee);
        is_done[entry] = true;
    }

    /// With no further check of the mode.
    FloatUse floats_reached(std::uint64_t entry, std::set<std::uint64_t>& seen) {
        FloatUse use = profile.functions().at(entry).shape.floats;
        if (seen.insert(entry).second)
            for (const auto& callees : {members.at(entry)->direct, members.at(entry)->inner})
                for (const std::uint64_t callee : callees)
                    use = std::max(use, floats_reached(callee, seen));
        return use;
    }

    PooledProfile profile = random_profile(GetParam());
    ImagePlan plan = plan_image({}, profile, file, true);
    std::map<std::uint64_t, const ShardFunction*> members;
    std::map<std::uint64_t, bool> is_done;
};

TEST_P(Plans, EveryCycleAndEveryFloatLiesBehindADoorThatChecks) {
    ASSERT_EQ(plan.doors.size(), members.size());
    std::set<int> markers;
    for (const Door& door : plan.doors) {
        expect_no_cycle_from(door.function);
        std::set<std::uint64_t> seen;
        EXPECT_EQ(door.floats, floats_reached(door.function, seen));
        if (door.marker < 0)
            continue;
        // A call that went round a marker's door would not be counted.
        EXPECT_TRUE(markers.insert(door.marker).second && file.has_gate(door.function));
        for (const auto& [entry, member] : members)
            EXPECT_EQ(std::ranges::count(member->direct, door.function), 0);
    }
    EXPECT_GE(markers.size(), 2);
    EXPECT_LT(*markers.rbegin(), abi::Pool::markers);

    for (const Shard& shard : plan_image({}, profile, file, false).shards)
        for (const ShardFunction& member : shard.members)
            EXPECT_EQ(profile.functions().at(member.entry).shape.floats, FloatUse::None);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Plans, testing::Range(1U, 9U));

} // namespace
} // namespace halo
