#include "worker/image/optimised_shard.hpp"

#include "base/error.hpp"
#include "model/knob_table.hpp"
#include "worker/emit/link.hpp"
#include "worker/extract/border.hpp"
#include "worker/extract/protections.hpp"
#include "worker/extract/restart.hpp"
#include "worker/image/router.hpp"
#include "worker/instrument/counts.hpp"
#include "worker/instrument/line_profile.hpp"
#include "worker/load/target.hpp"
#include "worker/optimize/pipeline.hpp"
#include "worker/optimize/specialise.hpp"

#include <llvm/IR/ProfileSummary.h>
#include <llvm/ProfileData/InstrProf.h>
#include <llvm/ProfileData/ProfileCommon.h>

using namespace llvm;

namespace halo::worker {
namespace {

/// What is hot depends on the whole hot set, and not on the shard.
void summarise(Module& module, const ImagePlan& plan) {
    InstrProfRecord record({0});
    for (const auto& [count, blocks] : plan.block_counts)
        record.Counts.insert(record.Counts.end(), blocks, count);
    InstrProfSummaryBuilder summary(ProfileSummaryBuilder::DefaultCutoffs.vec());
    summary.addRecord(record);
    module.setProfileSummary(summary.getSummary()->getMD(module.getContext()), ProfileSummary::PSK_Instr);
}

} // namespace

JobResult build_optimised_shard(ProgramFile& program, const Job& job) {
    const Shard& shard = job.plan.shards.at(0);
    const auto planned = concat<const ShardFunction>(shard.members, shard.imports);
    LiveProfile profile{.counters = std::string(Probes::first_word * sizeof(std::uint64_t), '\0')};
    for (const ShardFunction& function : planned) {
        profile.members.push_back(function.entry);
        profile.counters += function.counters;
    }
    SectionModule section(program, profile.members, SectionModule::Form::Shard);
    const Function& first = program.source(*section.root().record);
    for (const SectionModule::Member& member : section.members())
        if (const std::string reason = build_obstacle(program.source(*member.record), first); !reason.empty())
            throw Error("a function {}", reason);

    Counts counts(section, profile, Sampling(job));
    counts.total_work = static_cast<double>(job.plan.work);
    std::string by_line = line_profile(section, section.members().take_front(shard.members.size()), counts);
    const Lines lines(section);
    // The counts describe the blocks as they are now, so all that reads them comes before all that splits
    // them.
    std::vector<std::vector<Assumption>> assumptions;
    for (const SectionModule::Member& member : section.members())
        assumptions.push_back(
            choose_assumptions(*member.function, counts, knob_value(job.configuration, "constants")));
    annotate(section, counts);
    summarise(section.module(), job.plan);
    Router router(section, counts);
    for (const ShardFunction& function : planned)
        router.route(function);
    keep_borders(section);
    for (const auto& [member, assumed] : zip(section.members(), assumptions))
        if (!assumed.empty())
            specialise(section, member, assumed);
    for (const ShardFunction& function : planned)
        set_chunk(*section.member(function.entry)->function, function.chunk);

    for (const SectionModule::Member& member : section.members().take_front(shard.members.size()))
        export_member(section, member);
    for (const SectionModule::Member& member : section.members().drop_front(shard.members.size())) {
        if (library_of(member.record->entry) != 0)
            continue;
        member.function->setLinkage(GlobalValue::AvailableExternallyLinkage);
        section.bind(*member.function, {Binding::Kind::Copy, member.record->entry});
    }
    retarget(section.module(), job);
    protect_additions(section.module(), first);
    Image image = link(generate_code(section, job.configuration, Effort::Full, nullptr), section, &lines);
    image.counters_size = sizeof(std::uint64_t); // of misses
    return {.image = std::move(image), .line_profile = std::move(by_line)};
}

} // namespace halo::worker
