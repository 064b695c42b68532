#include "profile/pooled_profile.hpp"

#include "base/bytes.hpp"
#include "shim/abi/arena.hpp"

#include <algorithm>

namespace halo {
namespace {

using abi::words_of_targets;
using abi::words_of_values;

constexpr std::size_t word_size = sizeof(std::uint64_t);
/// Keeps sums from overflowing.
constexpr std::uint64_t largest_count = std::uint64_t{1} << 40;
constexpr std::size_t most_targets = 256;

constexpr Seconds time_for_large = 5s;
constexpr double work_for_large = 1.5e9;
constexpr double least_work = 5e7;

/// Up to 1, for a large program.
double size_of(std::size_t functions) {
    return std::clamp(static_cast<double>(functions) / 200, 0.2, 1.0);
}

void add_to(std::uint64_t& sum, std::uint64_t count) {
    sum = std::min(sum + std::min(count, largest_count), largest_count);
}

void add_counters(FunctionProfile& profile, std::string_view counters, std::uint64_t bias,
                  AddressRange range) {
    const auto word = [&](std::size_t index) { return read_at<std::uint64_t>(counters, index * word_size); };
    if (counters.size() != profile.counts.size() * word_size ||
        counters.find_first_not_of('\0') == counters.npos)
        return;
    for (std::size_t index = 0; index < profile.counts.size(); ++index)
        add_to(profile.counts[index], word(index));
    for (std::size_t site = 0; site < profile.targets.size(); ++site) {
        FunctionProfile::Targets& targets = profile.targets[site];
        const std::size_t first = profile.shape.pointer_calls[site];
        add_to(targets[FunctionProfile::unlisted], word(first));
        for (std::size_t way = first + 1; way < first + words_of_targets; way += 2) {
            const std::uint64_t target = range.contains(word(way)) ? word(way) - bias : 0;
            if (word(way + 1) != 0 && (targets.size() < most_targets || targets.contains(target)))
                add_to(targets[target], word(way + 1));
        }
    }
    for (std::size_t site = 0; site < profile.values.size(); ++site) {
        auto& [others, counts] = profile.values[site];
        const std::size_t first = profile.shape.values[site];
        add_to(others, word(first));
        for (std::size_t way = first + 1; way < first + words_of_values; way += 2)
            if (word(way + 1) != 0)
                add_to(counts.size() < abi::value_ways || counts.contains(word(way)) ? counts[word(way)]
                                                                                     : others,
                       word(way + 1));
    }
}

} // namespace

double FunctionProfile::work() const {
    double sum = 0;
    for (std::size_t index = 0; index < counts.size(); ++index)
        sum += static_cast<double>(counts[index]) * static_cast<unsigned char>(shape.weights[index]);
    return sum;
}

std::string FunctionProfile::counters() const {
    std::vector<std::uint64_t> words = counts;
    for (std::size_t site = 0; site < targets.size(); ++site) {
        const std::span ways = std::span(words).subspan(shape.pointer_calls[site], words_of_targets);
        std::ranges::fill(ways, 0);
        std::multimap<std::uint64_t, std::uint64_t, std::greater<>> by_count;
        for (const auto& [target, count] : targets[site])
            by_count.emplace(count, target);
        for (std::size_t way = 1; const auto& [count, target] : by_count) {
            if (target == unlisted || way == words_of_targets) {
                ways[0] += count;
            } else {
                ways[way++] = target;
                ways[way++] = count;
            }
        }
    }
    for (std::size_t site = 0; site < values.size(); ++site) {
        auto way = words.begin() + shape.values[site];
        std::fill_n(way, words_of_values, 0);
        *way++ = values[site].others;
        for (const auto& [value, count] : values[site].counts) {
            *way++ = value;
            *way++ = count;
        }
    }
    return {reinterpret_cast<const char*>(words.data()), words.size() * word_size};
}

void PooledProfile::expect(const Image& shard) {
    for (const CountedFunction& shape : shard.counted) {
        const std::size_t words = shape.weights.size();
        if (words == 0 || (shape.first_word + words) * word_size > shard.counters_size ||
            shape.floats > FloatUse::Extended ||
            std::ranges::any_of(shape.calls, [&](const auto& call) { return call.first >= words; }) ||
            std::ranges::any_of(shape.pointer_calls,
                                [&](std::size_t at) { return at + words_of_targets > words; }) ||
            std::ranges::any_of(shape.values, [&](std::size_t at) { return at + words_of_values > words; }))
            throw Error("the compiler's output is malformed");
        functions_.try_emplace(
            shape.entry, FunctionProfile{shape, std::vector<std::uint64_t>(words),
                                         std::vector<FunctionProfile::Targets>(shape.pointer_calls.size()),
                                         std::vector<FunctionProfile::Values>(shape.values.size())});
    }
}

void PooledProfile::add(const Image& shard, std::span<const char> counters, std::uint64_t bias,
                        AddressRange range) {
    for (const CountedFunction& shape : shard.counted)
        add_counters(functions_.at(shape.entry),
                     {counters.data() + shape.first_word * word_size, shape.weights.size() * word_size}, bias,
                     range);
}

void PooledProfile::add(std::uint64_t function, std::string_view counters) {
    if (const auto known = functions_.find(function); known != functions_.end())
        add_counters(known->second, counters, 0, {0, ~std::uint64_t{0}});
}

bool PooledProfile::is_enough(Seconds watched, bool hurried) const {
    const double size = size_of(functions_.size());
    return watched >= size * time_for_large && work() >= (hurried ? least_work : size * work_for_large);
}

bool PooledProfile::shows_callees(Seconds watched) const {
    return watched >= size_of(functions_.size()) * time_for_large / 4 && work() >= least_work / 5;
}

double PooledProfile::work() const {
    double sum = 0;
    for (const auto& [entry, function] : functions_)
        sum += function.work();
    return sum;
}

} // namespace halo
