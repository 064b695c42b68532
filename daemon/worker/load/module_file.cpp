#include "worker/load/module_file.hpp"

#include "base/bytes.hpp"
#include "shim/abi/runtime.hpp"
#include "worker/load/expected.hpp"

#include <llvm/ADT/StringExtras.h>

using namespace llvm;

namespace halo::worker {
namespace {

constexpr std::string_view reading = "read the program's file";

bool holds(ArrayRef<std::pair<std::uint64_t, std::uint64_t>> ranges, std::uint64_t address) {
    return any_of(ranges,
                  [&](const auto& range) { return range.first <= address && address < range.second; });
}

} // namespace

ModuleFile::ModuleFile(StringRef content, StringRef companion, std::uint64_t base)
    : elf_(must(object::ELF64LEFile::create(content), reading)),
      format_(Format::of(elf_.getHeader().e_machine)), companion_(companion), base_(base) {
    if (!format_)
        throw Error("it is for a processor that Halo does not support");
    find_imports();
    imports_vector_library_ = any_of(imports_.keys(), [](StringRef name) {
        return name.starts_with("_ZGV") && name.size() > 4 && isLower(name[4]);
    });
    uses_float_environment_ =
        any_of(abi::float_environment_functions, [&](const char* name) { return imports_.contains(name); });
    std::uint64_t code_size = 0;
    for (const auto& section : must(elf_.sections(), reading)) {
        const StringRef name = must(elf_.getSectionName(section), reading);
        const std::uint64_t address = base + section.sh_addr;
        code_size += section.sh_flags & ELF::SHF_EXECINSTR ? section.sh_size : 0;
        if (code_size > format_->facts.most_code)
            throw Error("its code is over the limit of {} MiB; split it into libraries",
                        format_->facts.most_code >> 20);
        if (name == abi::record_section) {
            take_records({section.sh_addr, section.sh_addr + section.sh_size});
        } else if (name == abi::link_section) {
            link_ = CompanionLink::parse(toStringRef(must(elf_.getSectionContents(section), reading)));
            if (companion_.size() != link_.range().size())
                throw Error("the file with its IR has gone");
            take_records(link_.records);
        } else if (name == abi::runtime_section) {
            const StringRef runtime = bytes(address, section.sh_size);
            runtime_ = read_runtime(runtime, address, *format_);
            const auto twins = read_at<std::array<std::int32_t, 2>>(runtime, offsetof(abi::Runtime, twins));
            is_folded_ = std::int64_t{twins[0]} - twins[1] == sizeof twins[0];
            for (const auto& [helper, slot] : runtime_.helper_slots)
                imports_.try_emplace(helper, slot);
        } else if (name == abi::float_environment_section) {
            uses_float_environment_ = true;
        } else if (name.starts_with(".plt") || name == ".iplt") {
            plts_.emplace_back(address, address + section.sh_size);
        } else if (!name.empty() && name == StringRef(format_->facts.witness_section)) {
            witnesses_.emplace_back(address, address + section.sh_size);
        } else if (name == ".data" || name == ".bss") {
            variables_.emplace_back(address, address + section.sh_size);
        }
    }
}

void ModuleFile::take_records(AddressRange range) {
    records_address_ = base_ + range.start;
    record_bytes_ = bytes(records_address_, range.size());
    records_ = read_records(record_bytes_, records_address_);
}

void ModuleFile::find_imports() {
    for (const auto& section : must(elf_.sections(), reading)) {
        if (section.sh_type != ELF::SHT_RELA || !(section.sh_flags & ELF::SHF_ALLOC) || section.sh_link == 0)
            continue;
        const auto* symbols = must(elf_.getSection(section.sh_link), reading);
        const StringRef names = must(elf_.getStringTableForSymtab(*symbols), reading);
        for (const auto& relocation : must(elf_.relas(section), reading)) {
            const auto type = relocation.getType(false);
            if (type != format_->facts.jump_slot && type != format_->facts.data_slot)
                continue;
            const auto* symbol = must(elf_.getRelocationSymbol(relocation, symbols), reading);
            if (!symbol)
                continue;
            imports_[must(symbol->getName(names), reading)] = base_ + relocation.r_offset;
            if (symbol->isDefined())
                own_definitions_[base_ + relocation.r_offset] = base_ + symbol->st_value;
        }
    }
}

StringRef ModuleFile::bytes(std::uint64_t address, std::uint64_t size) const {
    if (link_.holds(address - base_, size))
        return companion_.substr(address - base_ - link_.range().start, size);
    const uint8_t* start = must(elf_.toMappedAddr(address - base_), reading);
    if (size > static_cast<std::uint64_t>(elf_.end() - start))
        throw damaged("it is cut short");
    return {reinterpret_cast<const char*>(start), size};
}

std::optional<std::uint64_t> ModuleFile::slot_behind(std::uint64_t plt_entry) const {
    if (!holds(plts_, plt_entry))
        return std::nullopt;
    return format_->slot_behind(bytes(plt_entry, format_->facts.plt_bytes), plt_entry);
}

std::vector<ReferenceRecord> ModuleFile::references(const FunctionRecord& record) const {
    std::vector<ReferenceRecord> all = read_references(record_bytes_, records_address_, record);
    for (auto& [name, kind, target] : all) {
        if (!holds(witnesses_, target))
            continue;
        const std::optional<std::uint64_t> named =
            format_->witnessed(bytes(target, format_->facts.witness_bytes), target);
        if (!named)
            throw damaged("its records do not match its code");
        target = *named;
    }
    return all;
}

std::optional<std::uint64_t> ModuleFile::import(StringRef name) const {
    const auto found = imports_.find(name);
    return found == imports_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint64_t> ModuleFile::own_definition(std::uint64_t slot) const {
    const auto found = own_definitions_.find(slot);
    return found == own_definitions_.end() ? std::nullopt : std::optional(found->second);
}

bool ModuleFile::is_variable(std::uint64_t address) const {
    return holds(variables_, address);
}

} // namespace halo::worker
