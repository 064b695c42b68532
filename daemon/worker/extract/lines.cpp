#include "worker/extract/lines.hpp"

#include <llvm/IR/DIBuilder.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr unsigned dwarf_version = 5;

DILocation* in_block(const DILocation& location, unsigned number) {
    return DILocation::get(location.getContext(), location.getLine(), number, location.getScope(),
                           location.getInlinedAt());
}

/// Each member came with a unit of its own, which would have a line table of its own.
void move_to_unit(const DILocation* location, DICompileUnit* unit) {
    for (; location; location = location->getInlinedAt())
        location->getScope()->getSubprogram()->replaceUnit(unit);
}

} // namespace

StringRef symbol_of(const DISubprogram& function) {
    return function.getLinkageName().empty() ? function.getName() : function.getLinkageName();
}

Lines::Lines(const SectionModule& section) : root_(section.is_shard() ? 0 : section.root().record->entry) {
    Module& module = section.module();
    LLVMContext& context = module.getContext();
    module.getOrInsertNamedMetadata("llvm.dbg.cu")->clearOperands();
    module.setModuleFlag(Module::Max, "Dwarf Version", dwarf_version);
    DIBuilder builder(module);
    DIFile* no_file = builder.createFile("<halo>", "");
    DICompileUnit* unit = builder.createCompileUnit(dwarf::DW_LANG_C_plus_plus_14, no_file, "halo", true, "",
                                                    0, "", DICompileUnit::FullDebug, 0, true, false,
                                                    DICompileUnit::DebugNameTableKind::None);

    unsigned number = fallback;
    for (const auto& [record, function] : section.members()) {
        std::string symbol = section.program().source(*record).getName().str();
        if (!function->getSubprogram())
            function->setSubprogram(builder.createFunction(
                nullptr, symbol, "", no_file, 0, builder.createSubroutineType({}), 0, DINode::FlagZero,
                DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized));
        DISubprogram* own = function->getSubprogram();
        own->replaceUnit(unit);
        // Static functions of two files may have one name.
        while (!entries_.try_emplace(symbol, record->entry).second)
            symbol += "." + std::to_string(entries_.size());
        if (symbol != symbol_of(*own))
            own->replaceLinkageName(MDString::get(context, symbol));

        for (BasicBlock& block : *function) {
            ++number; // LLVM makes it 0 once it is too large for a column
            const DILocation* location = DILocation::get(context, 0, 0, own);
            for (Instruction& instruction : block) {
                if (instruction.getDebugLoc())
                    location = instruction.getDebugLoc();
                move_to_unit(location, unit);
                instruction.setDebugLoc(in_block(*location, number));
            }
        }
    }
    builder.finalize();
}

std::optional<std::uint64_t> Lines::callee_named(StringRef name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() || found->second == root_ ? std::nullopt : std::optional(found->second);
}

void Lines::mark_fallback(BasicBlock& block) {
    for (Instruction& instruction : block)
        if (const DILocation* location = instruction.getDebugLoc())
            instruction.setDebugLoc(in_block(*location, fallback));
}

} // namespace halo::worker
