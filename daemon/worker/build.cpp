#include "worker/build.hpp"

#include "base/error.hpp"
#include "model/knob_table.hpp"
#include "worker/emit/link.hpp"
#include "worker/extract/border.hpp"
#include "worker/extract/float_mode.hpp"
#include "worker/extract/protections.hpp"
#include "worker/extract/recursion.hpp"
#include "worker/extract/restart.hpp"
#include "worker/image/doors.hpp"
#include "worker/image/instrumented_shard.hpp"
#include "worker/image/optimised_shard.hpp"
#include "worker/instrument/harness.hpp"
#include "worker/instrument/line_profile.hpp"
#include "worker/instrument/members.hpp"
#include "worker/instrument/traits.hpp"
#include "worker/load/target.hpp"
#include "worker/optimize/hot_loops.hpp"
#include "worker/optimize/likeness.hpp"
#include "worker/optimize/loops/passes.hpp"
#include "worker/optimize/pipeline.hpp"
#include "worker/optimize/specialise.hpp"

using namespace llvm;

namespace halo::worker {
namespace {

Image finish(SectionModule& section, const Job& job, Effort effort, const Lines* lines = nullptr,
             std::size_t counter_words = 0, Notes* notes = nullptr) {
    for (Function& function : section.module())
        set_chunk(function, job.section.chunk);
    protect_additions(section.module(), section.program().source(*section.root().record));
    Image image = link(generate_code(section, job.configuration, effort, notes), section, lines);
    image.counters_size = counter_words * sizeof(std::uint64_t);
    return image;
}

JobResult build_instrumented(ProgramFile& program, const Job& job) {
    std::vector<std::uint64_t> members;
    if (job.section.profile.members.empty()) {
        members = first_members(program, job);
    } else {
        SectionModule previous(program, job.section.profile.members);
        const Counts counts(previous, job.section.profile, Sampling(job));
        if (counts.needs_other_mode)
            throw Error("it computes under a floating-point mode other than the default; set tune.float = "
                        "\"relaxed\"");
        if (job.may_grow)
            members = grown_members(previous, counts, job);
        if (members.empty()) {
            std::string by_line = line_profile(previous, previous.members(), counts);
            std::string like = likeness(previous, counts);
            drop_cold_members(previous, counts);
            return {.shape = describe_shape(previous, counts),
                    .traits = measured_traits(previous, counts),
                    .line_profile = std::move(by_line),
                    .likeness = std::move(like)};
        }
    }
    SectionModule section(program, members);
    const Traits traits = job.section.profile.members.empty() ? estimated_traits(section) : Traits();
    const Probes probes = lay_out_probes(section, Sampling(job));
    const Lines lines(section);
    RecursionLimit recursion(section, RecursionLimit::Pointers::ToCopies);
    instrument(section, probes);
    if (job.float_mode != FloatMode::Relaxed) {
        watch_mode(section, Probes::other_mode_word);
        require_default_mode(section);
    }
    recursion.impose(probes.words);
    return {.image = finish(section, job, Effort::Quick, &lines, probes.words + RecursionLimit::words),
            .members = members,
            .traits = traits};
}

Image build_optimised(ProgramFile& program, const Job& job) {
    SectionModule section(program, job.section.profile.members);
    const Counts counts(section, job.section.profile, Sampling(job));
    // All hosts whose profiles have this likeness get the code.
    if (job.processor && likeness(section, counts) != job.section.profile.likeness)
        throw Error("the live profile is not what it claims to be");
    drop_cold_members(section, counts);
    const Lines lines(section);
    Notes notes(section, counts);

    // The counts describe the blocks as they are now, so all that reads them comes before all that splits
    // them.
    std::vector<std::vector<Assumption>> assumptions;
    for (const SectionModule::Member& member : section.members())
        assumptions.push_back(
            choose_assumptions(*member.function, counts, knob_value(job.configuration, "constants")));
    apply_loop_knobs(section, counts, job.configuration);
    if (knob_value(job.configuration, "profile"))
        annotate(section, counts);

    for (const std::vector<Assumption>& of_member : assumptions)
        for (const Assumption& assumption : of_member)
            notes.assumed(assumption);
    for (const CallBase* call : promote_calls(section, counts))
        notes.promoted(*call);
    RecursionLimit recursion(section, RecursionLimit::Pointers::ToOriginals);
    keep_borders(section);
    for (const auto& [member, assumed] : zip(section.members(), assumptions))
        if (!assumed.empty())
            specialise(section, member, assumed);
    if (job.float_mode != FloatMode::Relaxed)
        require_default_mode(section);
    const std::size_t words = 1 + (recursion.impose(1) ? RecursionLimit::words : 0);
    retarget(section.module(), job);
    const bool threads = job.threads && program.bears_threads();
    Image image = finish(section, job, threads ? Effort::Threaded : Effort::Full, &lines, words, &notes);
    image.shares_loops = section.module().getFunction(share_function);
    image.notes = notes.finish();
    return image;
}

} // namespace

JobResult build(const Job& job, std::span<const std::string_view> files) {
    if (job.kind == JobKind::Processor)
        return {.processor = host_processor()};
    set_llvm_options(job.configuration);
    LLVMContext context;
    context.setDiscardValueNames(true);
    ProgramFile program({files.data(), files.size()}, job.section, context);
    if (job.kind == JobKind::Instrument)
        return build_instrumented(program, job);
    if (job.kind == JobKind::Optimise)
        return {.image = build_optimised(program, job)};

    if (job.kind == JobKind::InstrumentShard)
        return build_instrumented_shard(program, job);
    if (job.kind == JobKind::OptimiseShard)
        return build_optimised_shard(program, job);
    if (job.kind == JobKind::Doors)
        return {.image = build_doors(program, job.plan)};
    SectionModule section(program, job.section.root, SectionModule::Form::Interface);
    wrap_root(section);
    return {.image = finish(section, job, Effort::Full)};
}

} // namespace halo::worker
