#include "worker/load/program_file.hpp"

#include "base/bytes.hpp"
#include "elf/container.hpp"
#include "shim/abi/runtime.hpp"
#include "worker/load/as_built.hpp"
#include "worker/load/expected.hpp"
#include "worker/load/stamps.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::string_view reading = "read the program's file";
constexpr std::string_view parsing = "read the embedded IR";

bool holds(ArrayRef<std::pair<std::uint64_t, std::uint64_t>> ranges, std::uint64_t address) {
    return any_of(ranges,
                  [&](const auto& range) { return range.first <= address && address < range.second; });
}

} // namespace

ProgramFile::ProgramFile(StringRef file, const SectionFacts& facts, LLVMContext& context)
    : elf_(must(object::ELF64LEFile::create(file), reading)), facts_(facts), context_(context) {
    find_imports();
    imports_vector_library_ = any_of(imports_.keys(), [](StringRef name) {
        return name.starts_with("_ZGV") && name.size() > 4 && isLower(name[4]);
    });
    uses_float_environment_ =
        any_of(abi::float_environment_functions, [&](const char* name) { return imports_.contains(name); });
    for (const auto& section : must(elf_.sections(), reading)) {
        const StringRef name = must(elf_.getSectionName(section), reading);
        if (name == abi::record_section) {
            records_address_ = section.sh_addr;
            record_bytes_ = bytes(section.sh_addr, section.sh_size);
            records_ = read_records(record_bytes_, records_address_);
        } else if (name == abi::runtime_section) {
            const StringRef content = bytes(section.sh_addr, section.sh_size);
            runtime_ = read_runtime(content, section.sh_addr);
            const auto twins = read_at<std::array<std::int32_t, 2>>(content, offsetof(abi::Runtime, twins));
            is_folded_ = std::int64_t{twins[0]} - twins[1] == sizeof twins[0];
            for (const auto& [helper, slot] : runtime_.helper_slots)
                imports_.try_emplace(helper, slot);
        } else if (name == abi::float_environment_section) {
            uses_float_environment_ = true;
        } else if (name.starts_with(".plt") || name == ".iplt") {
            plts_.emplace_back(section.sh_addr, section.sh_addr + section.sh_size);
        } else if (name == ".data" || name == ".bss") {
            variables_.emplace_back(section.sh_addr, section.sh_addr + section.sh_size);
        }
    }
}

void ProgramFile::find_imports() {
    for (const auto& section : must(elf_.sections(), reading)) {
        if (section.sh_type != ELF::SHT_RELA || !(section.sh_flags & ELF::SHF_ALLOC) || section.sh_link == 0)
            continue;
        const auto* symbols = must(elf_.getSection(section.sh_link), reading);
        const StringRef names = must(elf_.getStringTableForSymtab(*symbols), reading);
        for (const auto& relocation : must(elf_.relas(section), reading)) {
            const auto type = relocation.getType(false);
            if (type != ELF::R_X86_64_JUMP_SLOT && type != ELF::R_X86_64_GLOB_DAT)
                continue;
            const auto* symbol = must(elf_.getRelocationSymbol(relocation, symbols), reading);
            if (!symbol)
                continue;
            imports_[must(symbol->getName(names), reading)] = relocation.r_offset;
            if (symbol->isDefined())
                own_definitions_[relocation.r_offset] = symbol->st_value;
        }
    }
}

StringRef ProgramFile::bytes(std::uint64_t address, std::uint64_t size) const {
    const uint8_t* start = must(elf_.toMappedAddr(address), reading);
    if (size > static_cast<std::uint64_t>(elf_.end() - start))
        throw damaged("it is cut short");
    return {reinterpret_cast<const char*>(start), size};
}

const FunctionRecord* ProgramFile::record(std::uint64_t entry) const {
    return find_record(records_, entry);
}

ProgramFile::Unit& ProgramFile::unit(std::uint64_t container) {
    Unit& unit = units_[container];
    if (unit.module)
        return unit;
    const ByteSource file = [&](std::uint64_t address, std::uint64_t size) {
        return bytes(address, size).str();
    };
    unit.names = read_names(file, container);
    unit.bitcode = read_bitcode(file, container, LLVM_VERSION_MAJOR);
    unit.module = must(getLazyBitcodeModule(MemoryBufferRef(unit.bitcode, "embedded IR"), context_), parsing);

    for (const FunctionRecord& record : records_) {
        if (record.container != container)
            continue;
        for (const auto& [name, kind, target] : read_references(record_bytes_, records_address_, record)) {
            GlobalValue* global =
                name < unit.names.size() ? unit.module->getNamedValue(unit.names[name]) : nullptr;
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
                    holds(variables_, bound == facts_.slots.end() ? target : bound->second))
                    variable->setConstant(false);
            }
        }
    }
    return unit;
}

Function& ProgramFile::source(const FunctionRecord& record) {
    const Unit& home = unit(record.container);
    Function* function =
        record.name < home.names.size() ? home.module->getFunction(home.names[record.name]) : nullptr;
    if (!function || function->isDeclaration())
        throw damaged("a record names a function that its file lacks");
    if (function->isMaterializable()) {
        must(function->materialize(), parsing);
        keep_as_built(*function);
        if (uses_float_environment_)
            function->addFnAttr(float_environment_attribute);
    }
    return *function;
}

// The same machine code can come from IR that promises different things, such as the types that it reads, and
// only one function's record is left. Gates differ, so a function with one is never folded.
bool ProgramFile::may_stand_for_another(const FunctionRecord& record) {
    if (!is_folded_ || record.gate != 0)
        return false;
    const Function& own = source(record);
    bool named = false;
    for (const auto& [global, uses] : uses_) {
        const std::optional<std::uint64_t> slot = uses.call ? slot_behind(*uses.call) : uses.address;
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

std::optional<std::uint64_t> ProgramFile::slot_behind(std::uint64_t plt_entry) const {
    if (!holds(plts_, plt_entry))
        return std::nullopt;
    const StringRef entry = bytes(plt_entry, 16);
    StringRef rest = entry;
    rest.consume_front("\xf3\x0f\x1e\xfa"); // endbr64
    rest.consume_front("\xf2");             // bnd
    if (!rest.consume_front("\xff\x25"))    // jmp *slot(%rip)
        return std::nullopt;
    return plt_entry + (entry.size() - rest.size()) + 4 + read_at<std::int32_t>(rest, 0);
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
    const std::optional<std::uint64_t> slot = slot_behind(*call);
    if (!slot)
        return Binding{Binding::Kind::Direct, *call};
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
    else if (const auto own = own_definitions_.find(target->address); own != own_definitions_.end())
        found = record(own->second);
    return found ? &source(*found) : nullptr;
}

// Another module's definition may stand behind a slot, and a section of its own marks data that is patched.
bool ProgramFile::holds_as_written(const GlobalVariable& constant, Binding binding) const {
    const DataLayout& layout = constant.getDataLayout();
    const std::uint64_t size = layout.getTypeStoreSize(constant.getValueType());
    return binding.kind == Binding::Kind::Direct && stays_constant(constant) && size != 0 &&
           !holds(variables_, binding.address) &&
           is_unchanged(*constant.getInitializer(), bytes(binding.address, size), layout);
}

std::optional<Binding> ProgramFile::helper(StringRef name) const {
    const auto import = imports_.find(name);
    if (import == imports_.end() || is_contained(facts_.empty_slots, import->second))
        return std::nullopt;
    return Binding{Binding::Kind::Slot, import->second};
}

} // namespace halo::worker
