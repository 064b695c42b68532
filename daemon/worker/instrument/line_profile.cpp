#include "worker/instrument/line_profile.hpp"

#include "worker/extract/lines.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/ProfileData/SampleProfWriter.h>

using namespace llvm;

namespace halo::worker {
namespace {

using sampleprof::FunctionSamples;

/// The build's optimizer names a copy of a function with a suffix, and clang looks for the name without.
sampleprof::FunctionId name_of(StringRef symbol) {
    return sampleprof::FunctionId(symbol.split('.').first);
}

/// Those of the function whose line this is, among the calls that the build has inlined.
FunctionSamples& samples_of(const DILocation& location, FunctionSamples& outermost) {
    const DILocation* call = location.getInlinedAt();
    if (!call)
        return outermost;
    const auto name = name_of(symbol_of(*location.getScope()->getSubprogram()));
    FunctionSamples& inlined =
        samples_of(*call, outermost).functionSamplesAt(FunctionSamples::getCallSiteIdentifier(call))[name];
    inlined.setFunction(name);
    return inlined;
}

/// Branches, phis and intrinsics often have the line of another block, so clang does not go by those either.
bool tells_of_its_line(const Instruction& instruction) {
    return instruction.getDebugLoc() && instruction.getDebugLoc().getLine() != 0 &&
           !isa<BranchInst, PHINode, IntrinsicInst>(instruction);
}

void add_line(const Instruction& instruction, const Counts& counts, ProgramFile& program,
              FunctionSamples& outermost) {
    const DILocation* location = instruction.getDebugLoc();
    FunctionSamples& samples = samples_of(*location, outermost);
    const auto [line, discriminator] = FunctionSamples::getCallSiteIdentifier(location);
    // A line has run as often as its hottest instruction.
    const auto known = samples.findSamplesAt(line, discriminator);
    samples.addBodySamples(line, discriminator,
                           counts.of(instruction) - std::min(counts.of(instruction), known ? *known : 0));
    if (const auto targets = counts.targets.find(&instruction); targets != counts.targets.end())
        for (const auto& [entry, count] : targets->second.bins)
            if (const FunctionRecord* target = program.record(entry))
                samples.addCalledTargetSamples(line, discriminator, name_of(program.symbol(*target)), count);
}

} // namespace

std::string line_profile(const SectionModule& section, ArrayRef<SectionModule::Member> members,
                         const Counts& counts) {
    ProgramFile& program = section.program();
    std::string text;
    std::unique_ptr<raw_ostream> stream = std::make_unique<raw_string_ostream>(text);
    const auto writer = std::move(*sampleprof::SampleProfileWriter::create(stream, sampleprof::SPF_Text));
    for (const auto& [record, function] : members) {
        // A long loop has the lines of the function that holds it.
        const FunctionRecord* owner = program.record(record->function());
        if (!owner || !function->getSubprogram())
            continue;
        FunctionSamples samples;
        samples.setFunction(name_of(program.symbol(*owner)));
        samples.addHeadSamples(record->is_loop() ? 0 : counts.entries(*function));
        for (const Instruction& instruction : instructions(*function))
            if (tells_of_its_line(instruction))
                add_line(instruction, counts, program, samples);
        samples.updateTotalSamples();
        if (samples.getTotalSamples() != 0)
            std::ignore = writer->writeSample(samples);
    }
    return text;
}

} // namespace halo::worker
