#include "build/image_builder.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"

#include <algorithm>

namespace halo {
namespace {

std::uint64_t first_of(const Shard& shard) {
    return shard.members.front().entry;
}

std::uint64_t key_of(const Job& job) {
    return job.kind == JobKind::Doors ? 0 : first_of(job.plan.shards.front());
}

} // namespace

std::vector<std::string> code_of(const ImagePlan& plan) {
    std::vector<std::string> names;
    for (const Shard& shard : plan.shards)
        if (!shard.code.empty())
            names.push_back(shard.code);
    if (plan.is_built())
        names.push_back(plan.doors_code);
    return names;
}

bool check_code(ImagePlan& plan, Versions& versions) {
    for (Shard& shard : plan.shards)
        if (shard.code.empty() || !versions.has(shard.code))
            shard.code = plan.doors_code = "";
    if (!versions.has(plan.doors_code))
        plan.doors_code = "";
    return plan.is_built();
}

BuiltImage parts_of(const ImagePlan& plan, const Versions& versions) {
    BuiltImage image;
    for (const std::string& name : code_of(plan)) {
        image.names.push_back(digest(image.name() + name));
        image.parts.push_back(versions.get(name).image);
    }
    return image;
}

bool ImageBuilder::has_all_shards() const {
    return std::ranges::none_of(plan_.shards, [](const Shard& shard) { return shard.code.empty(); });
}

Shard* ImageBuilder::waiting_shard() const {
    const auto found = std::ranges::find_if(plan_.shards, [&](const Shard& shard) {
        return shard.code.empty() && !running_.contains(first_of(shard));
    });
    return found == plan_.shards.end() ? nullptr : &*found;
}

bool ImageBuilder::wants_job() const {
    return has_all_shards() ? running_.empty() && !plan_.is_built() : waiting_shard() != nullptr;
}

bool ImageBuilder::next_job(Job& job) {
    if (!wants_job())
        return false;
    job.plan = {.counts = plan_.counts, .work = plan_.work, .valued = plan_.valued};
    if (const Shard* shard = waiting_shard()) {
        job.kind = plan_.counts ? JobKind::InstrumentShard : JobKind::OptimiseShard;
        job.plan.shards = {*shard};
        job.plan.block_counts = plan_.block_counts;
    } else {
        // A door with no copy behind it would lead to the function's gate, and so back to itself.
        std::set<std::uint64_t> copied;
        for (const Image* part : parts_of(plan_, versions_).parts)
            for (const Entry& entry : part->entries)
                copied.insert(entry.function);
        std::erase_if(plan_.doors, [&](const Door& door) { return !copied.contains(door.function); });
        job.kind = JobKind::Doors;
        job.plan.doors = plan_.doors;
    }
    running_.insert(key_of(job));
    return true;
}

void ImageBuilder::cancelled(const Job& job) {
    running_.erase(key_of(job));
}

std::string ImageBuilder::keep(Image image) {
    std::string name = Versions::hash(image);
    versions_.add(name, std::move(image), true);
    return name;
}

std::optional<ImageBuilder::Culprit> ImageBuilder::finished(const Job& job, JobResult result) {
    if (running_.erase(key_of(job)) == 0)
        return std::nullopt;
    if (job.kind == JobKind::Doors) {
        // The cause may lie outside the job, as when the worker was killed.
        if (result.error.empty())
            plan_.doors_code = keep(std::move(*result.image));
        else if (std::exchange(doors_have_failed_, true))
            throw Error("{}", result.error);
        return std::nullopt;
    }
    const auto shard = std::ranges::find(plan_.shards, key_of(job), first_of);
    if (!result.error.empty())
        return failed(shard, result.error);
    for (const ShardFunction& member : shard->members)
        if (const auto declined = result.declined.find(member.entry); declined != result.declined.end())
            plan_.declined[member.entry] = declined->second.substr(0, Note::max_text_size);
    shard->line_profile = std::move(result.line_profile);
    if (result.image->entries.empty())
        plan_.shards.erase(shard);
    else
        shard->code = keep(std::move(*result.image));
    return std::nullopt;
}

std::optional<ImageBuilder::Culprit> ImageBuilder::failed(std::vector<Shard>::iterator shard,
                                                          const std::string& error) {
    const bool may_retry = ++failures_ < most_failures;
    if (may_retry && shard->members.size() > 1) {
        Shard second = *shard;
        const auto half = std::ssize(second.members) / 2;
        second.members.erase(second.members.begin(), second.members.begin() + half);
        shard->members.resize(half);
        plan_.shards.insert(shard + 1, std::move(second));
        return std::nullopt;
    }
    if (may_retry && !std::exchange(shard->alone, true)) {
        shard->imports.clear();
        return std::nullopt;
    }
    const Culprit culprit{first_of(*shard), error};
    for (const ShardFunction& member : shard->members)
        plan_.declined[member.entry] = "could not be compiled: " + error.substr(0, Note::max_text_size);
    plan_.shards.erase(shard);
    for (Shard& other : plan_.shards)
        std::erase_if(other.imports,
                      [&](const ShardFunction& each) { return plan_.declined.contains(each.entry); });
    return may_retry ? std::optional(culprit) : std::nullopt;
}

} // namespace halo
