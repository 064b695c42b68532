#pragma once

#include "base/address_range.hpp"
#include "base/clock.hpp"
#include "model/image.hpp"

#include <map>
#include <span>

namespace halo {

/// The counts of one function, over all its copies and processes.
struct FunctionProfile {
    /// How often a call through a pointer went to each function. 0 stands for all that are outside the file,
    /// and `unlisted` for those that found no room in a profile.
    using Targets = std::map<std::uint64_t, std::uint64_t>;
    static constexpr std::uint64_t unlisted = 1;

    CountedFunction shape;
    std::vector<std::uint64_t> counts;
    std::vector<Targets> targets; ///< for each of the shape's pointer calls
    /// The same for its values, where only the first few count.
    struct Values {
        std::uint64_t others = 0;
        std::map<std::uint64_t, std::uint64_t> counts;
    };
    std::vector<Values> values;

    [[nodiscard]] std::uint64_t entries() const { return counts.front(); }
    /// The instructions that were executed.
    [[nodiscard]] double work() const;
    /// In the layout of the instrumented code, for a worker to read.
    [[nodiscard]] std::string counters() const;
};

/// The profile of a hot set. Workers describe the counters and processes write them, so neither is believed.
class PooledProfile {
public:
    /// Throws if the description of an instrumented shard is malformed.
    void expect(const Image& shard);
    /// Adds what a copy of that shard has counted, in a process that has the file at `bias` and in `range`.
    void add(const Image& shard, std::span<const char> counters, std::uint64_t bias, AddressRange range);
    /// Adds what counters() gave for an earlier profile.
    void add(std::uint64_t function, std::string_view counters);

    [[nodiscard]] const std::map<std::uint64_t, FunctionProfile>& functions() const { return functions_; }
    [[nodiscard]] double work() const;
    /// A large program has more kinds of work, and is watched for longer. A `hurried` profile makes do with
    /// less.
    [[nodiscard]] bool is_enough(Seconds watched, bool hurried) const;
    /// Whether it tells which functions are called much, which takes far less.
    [[nodiscard]] bool shows_callees(Seconds watched) const;

private:
    std::map<std::uint64_t, FunctionProfile> functions_;
};

} // namespace halo
