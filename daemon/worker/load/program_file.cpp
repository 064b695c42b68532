#include "worker/load/program_file.hpp"

#include "base/bytes.hpp"
#include "elf/container.hpp"
#include "worker/load/as_built.hpp"
#include "worker/load/expected.hpp"
#include "worker/load/stamps.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::string_view parsing = "read the embedded IR";

} // namespace

ProgramFile::ProgramFile(ArrayRef<std::string_view> files, const SectionFacts& facts, LLVMContext& context)
    : facts_(facts), context_(context) {
    for (std::size_t next = 0; next < files.size() && files_.size() <= most_libraries;) {
        const std::string_view content = files[next++];
        const bool has_companion = next < files.size() && !files[next].starts_with(ELF::ElfMagic);
        files_.emplace_back(content, has_companion ? files[next++] : "", library_base(files_.size()));
    }
}

const ModuleFile& ProgramFile::file_of(std::uint64_t address) const {
    if (library_of(address) >= files_.size())
        throw damaged("a record points outside the program");
    return files_[library_of(address)];
}

const FunctionRecord* ProgramFile::record(std::uint64_t entry) const {
    return library_of(entry) < files_.size() ? find_record(file_of(entry).records(), entry) : nullptr;
}

ByteSource ProgramFile::bytes_near(std::uint64_t place) const {
    return [&home = file_of(place)](std::uint64_t address, std::uint64_t size) {
        return home.bytes(address, size).str();
    };
}

const std::vector<std::string>& ProgramFile::names_in(std::uint64_t container) {
    if (!names_.contains(container))
        names_[container] = read_names(bytes_near(container), container);
    return names_.at(container);
}

StringRef ProgramFile::symbol(const FunctionRecord& record) {
    const std::vector<std::string>& names = names_in(record.container);
    if (record.name >= names.size())
        throw damaged("a function has no name");
    return names[record.name];
}

ProgramFile::Unit& ProgramFile::unit(std::uint64_t container) {
    Unit& unit = units_[container];
    if (unit.module)
        return unit;
    const ModuleFile& home = file_of(container);
    const std::vector<std::string>& names = names_in(container);
    unit.bitcode = read_bitcode(bytes_near(container), container, LLVM_VERSION_MAJOR);
    unit.module = must(getLazyBitcodeModule(MemoryBufferRef(unit.bitcode, "embedded IR"), context_), parsing);

    libraries_[unit.module.get()] = library_of(container);
    for (const FunctionRecord& record : home.records()) {
        if (record.container != container)
            continue;
        for (const auto& [name, kind, target] : home.references(record)) {
            GlobalValue* global = name < names.size() ? unit.module->getNamedValue(names[name]) : nullptr;
            if (!global)
                throw damaged("a record names a symbol that its file lacks");
            Uses& uses = uses_[global];
            if (kind == abi::ReferenceKind::Call) {
                uses.call = target;
            } else if (kind == abi::ReferenceKind::ThreadLocal) {
                uses.accessor = target;
            } else {
                uses.address_kind = kind;
                uses.address = target;
                // One file may declare as constant what another defines and writes.
                const auto bound = facts_.slots.find(target);
                if (auto* variable = dyn_cast<GlobalVariable>(global);
                    variable && variable->isDeclaration() &&
                    is_variable(bound == facts_.slots.end() ? target : bound->second))
                    variable->setConstant(false);
            }
        }
    }
    return unit;
}

Function& ProgramFile::source(const FunctionRecord& record) {
    const Unit& home = unit(record.container);
    Function* function = home.module->getFunction(symbol(record));
    if (!function || function->isDeclaration())
        throw damaged("a record names a function that its file lacks");
    if (function->isMaterializable()) {
        must(function->materialize(), parsing);
        keep_as_built(*function);
        if (files_.front().uses_float_environment() || file_of(record.entry).uses_float_environment())
            function->addFnAttr(float_environment_attribute);
        if (const FunctionRecord* whole = this->record(record.function()); whole && whole->has_split_sums)
            function->addFnAttr(split_sums_attribute);
    }
    return *function;
}

// The same machine code can come from IR that promises different things, such as the types that it reads, and
// only one function's record is left. Gates differ, so a function with one is never folded.
bool ProgramFile::may_stand_for_another(const FunctionRecord& record) {
    if (!file_of(record.entry).is_folded() || record.gate != 0)
        return false;
    const Function& own = source(record);
    bool named = false;
    for (const auto& [global, uses] : uses_) {
        const std::optional<std::uint64_t> slot =
            uses.call ? file_of(*uses.call).slot_behind(*uses.call) : uses.address;
        const auto bound = facts_.slots.find(slot.value_or(0));
        if (uses.call != record.entry && uses.address != record.entry &&
            (bound == facts_.slots.end() || bound->second != record.entry))
            continue;
        if (global != &own && (global->hasLocalLinkage() || global->getName() != own.getName()))
            return true;
        named = true;
    }
    // A pointer to it could have been taken of any function.
    return !named;
}

/// A symbol that is bound to the module's own definition must be the same object whether a file reaches it
/// directly or through the GOT, and its code can then be inlined.
Binding ProgramFile::through_slot(std::uint64_t slot) {
    const auto value = facts_.slots.find(slot);
    if (value == facts_.slots.end())
        return {Binding::Kind::Slot, slot};
    assumed_.insert(*value);
    return {Binding::Kind::Direct, value->second};
}

std::optional<Binding> ProgramFile::address_of(const GlobalValue& global) {
    const Uses uses = uses_.lookup(&global);
    if (!uses.address_kind)
        return std::nullopt;
    return uses.address_kind == abi::ReferenceKind::Slot ? through_slot(uses.address)
                                                         : Binding{Binding::Kind::Direct, uses.address};
}

std::optional<Binding> ProgramFile::callee_of(const GlobalValue& global) {
    const std::optional<std::uint64_t> call = uses_.lookup(&global).call;
    if (!call)
        return address_of(global);
    const std::optional<std::uint64_t> slot = file_of(*call).slot_behind(*call);
    if (!slot)
        return Binding{Binding::Kind::Direct, *call};
    stubs_[*slot] = *call;
    // A slot that is bound lazily points into the PLT until its first use.
    const auto value = facts_.slots.find(*slot);
    return value != facts_.slots.end() && record(value->second) ? through_slot(*slot)
                                                                : Binding{Binding::Kind::Slot, *slot};
}

std::optional<Binding> ProgramFile::accessor_of(const GlobalValue& global) {
    const std::optional<std::uint64_t> accessor = uses_.lookup(&global).accessor;
    return accessor ? std::optional(Binding{Binding::Kind::Direct, *accessor}) : std::nullopt;
}

const Function* ProgramFile::source_of(const Value& value) {
    const auto* named = dyn_cast<GlobalValue>(&value);
    const auto target = named && named->getValueType()->isFunctionTy() ? callee_of(*named) : std::nullopt;
    if (!target)
        return nullptr;
    const FunctionRecord* found = nullptr;
    if (target->kind == Binding::Kind::Direct)
        found = record(target->address);
    else if (const auto own = file_of(target->address).own_definition(target->address))
        found = record(*own);
    return found ? &source(*found) : nullptr;
}

// Another module's definition may stand behind a slot, and a section of its own marks data that is patched.
bool ProgramFile::holds_as_written(const GlobalVariable& constant, Binding binding) const {
    const DataLayout& layout = constant.getDataLayout();
    const std::uint64_t size = layout.getTypeStoreSize(constant.getValueType());
    return binding.kind == Binding::Kind::Direct && stays_constant(constant) && size != 0 &&
           !is_variable(binding.address) &&
           is_unchanged(*constant.getInitializer(), file_of(binding.address).bytes(binding.address, size),
                        layout);
}

bool ProgramFile::stays_constant(const GlobalVariable& variable) const {
    return variable.isConstant() && !variable.hasSection() &&
           none_of(files_, [](const ModuleFile& file) { return file.import("mprotect").has_value(); });
}

bool ProgramFile::bears_threads() const {
    static constexpr const char* doubtful[] = {"prctl", "syscall", "seccomp_load", "unshare",
                                               "setns", "clone",   "_Fork"};
    return facts_.lasts && none_of(files_, [](const ModuleFile& file) {
               return any_of(doubtful, [&](const char* name) { return file.import(name).has_value(); });
           });
}

std::optional<Binding> ProgramFile::helper(StringRef name) const {
    for (const ModuleFile& file : files_)
        if (const auto slot = file.import(name); slot && !is_contained(facts_.empty_slots, *slot))
            return Binding{Binding::Kind::Slot, *slot};
    return std::nullopt;
}

std::optional<std::uint64_t> ProgramFile::stub_of(std::uint64_t slot) const {
    const auto found = stubs_.find(slot);
    return found == stubs_.end() ? std::nullopt : std::optional(found->second);
}

} // namespace halo::worker
