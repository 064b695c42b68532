#include "build/order.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <charconv>

namespace halo {
namespace {

constexpr std::size_t words_before_files = 3;

/// Without what no worker reads for a job of its kind, and with the likeness in place of the counts.
Job essence_of(Job job) {
    SectionFacts& facts = job.section;
    facts.block_calls = 1;
    facts.call_seconds = facts.likely_gain = 0;
    facts.shape = {};
    facts.traits = {};
    facts.openings.clear();
    facts.build.clear();
    if (job.kind != JobKind::Instrument) {
        facts.sampled.clear();
        job.may_grow = false;
    }
    if (job.kind == JobKind::Harness)
        facts.profile = {};
    if (job.kind == JobKind::Optimise)
        facts.profile = {.members = facts.profile.members, .likeness = facts.profile.likeness};
    return job;
}

} // namespace

std::string Order::id() const {
    return digest(Order{build, audience, files, essence_of(job)}.encoded());
}

std::string Order::encoded() const {
    fleet::Words words{build, audience, encode(job)};
    words.insert(words.end(), files.begin(), files.end());
    return fleet::pack(words);
}

Order Order::decoded(std::string_view bytes) {
    const fleet::Words words = fleet::unpack(bytes);
    if (words.size() <= words_before_files || words.size() > words_before_files + 1 + most_libraries ||
        !std::all_of(words.begin() + words_before_files, words.end(), is_digest))
        throw Error("an order does not name its files");
    Order order{words[0], words[1], {words.begin() + words_before_files, words.end()}, decode<Job>(words[2])};
    if (!order.job.processor || order.job.kind >= JobKind::Processor)
        throw Error("an order asks for no code for any processor");
    return order;
}

std::string Answer::signed_by(const fleet::Signer& signer, const std::string& id) const {
    return signer.sign(fleet::pack({id, fmt::format("{:.3f}", cost.count()), encode(result)}));
}

Answer Answer::verified(std::string_view bytes, const std::string& key, const std::string& id) {
    const std::optional<std::string> message = fleet::verified(bytes, key);
    const fleet::Words words = message ? fleet::unpack(*message) : fleet::Words();
    if (words.size() != 3 || words[0] != id)
        throw Error("a result lacks the signature of a trusted key; see who writes to halo_parcels");
    double seconds = 0;
    std::from_chars(words[1].data(), words[1].data() + words[1].size(), seconds);
    return {decode<JobResult>(words[2]), Seconds(seconds)};
}

} // namespace halo
