#pragma once

#include "model/counted_function.hpp"
#include "model/note.hpp"

#include <map>
#include <set>

/// A program's hot set is too large for one compile, so its image is made of shards and of doors. A door is
/// the way into one function's copy for a call that the plan has not foreseen: from a gate, through a
/// pointer, or round a cycle. It leaves the call to the original code if the stack is deep, or if the
/// floating-point mode is not the default. Reading that mode is slow, so a call that was counted takes an
/// inner door, which leaves it to the doors before it.
namespace halo {

/// A call through a pointer tests for each target that has this share of it.
inline constexpr double promoted_share = 0.001;

struct ShardFunction {
    std::uint64_t entry = 0;
    std::uint64_t chunk = 1; ///< for a loop, the iterations that make one call
    std::string counters;    ///< with the targets of calls as addresses in the file
    /// The callees whose copies it calls with no door between. These calls form no cycle in the image.
    std::vector<std::uint64_t> direct;
    std::vector<std::uint64_t> inner; ///< its other counted callees, which it enters by their inner doors
};

struct Shard {
    std::vector<ShardFunction> members; ///< in the order of their code
    std::vector<ShardFunction> imports; ///< members of other shards, which this one may inline
    /// An instrumented shard takes in the callees that have no gate, unless it is `alone`.
    bool alone = false;
    std::string code;         ///< its name, once it has been compiled
    std::string line_profile; ///< from then until all shards are
};

struct Door {
    std::uint64_t function = 0;
    std::uint64_t chunk = 1;
    FloatUse floats = FloatUse::None; ///< of all that it reaches with no further check of the mode
    int marker = -1;                  ///< which of the abi::Pool's marks counts its calls, if any does
};

struct ImagePlan {
    bool counts = false; ///< it is of the instrumented image
    std::vector<Shard> shards;
    std::vector<Door> doors; ///< those that pointers lead to most often come first
    std::string doors_code;
    std::map<std::uint64_t, std::uint64_t> block_counts; ///< how many blocks of the hot set ran so often
    std::uint64_t work = 0;                              ///< the instructions that it ran
    /// The functions that are hot enough for any of their integers to be sampled. In others, only divisors
    /// are.
    std::set<std::uint64_t> valued;
    std::map<std::uint64_t, std::string> declined; ///< functions that stay original, and why
    std::vector<Note> hottest;                     ///< of its functions

    [[nodiscard]] unsigned functions() const {
        unsigned count = 0;
        for (const Shard& shard : shards)
            count += shard.members.size();
        return count;
    }
    [[nodiscard]] bool is_built() const { return !doors_code.empty(); }
};

} // namespace halo
