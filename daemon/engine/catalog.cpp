#include "engine/catalog.hpp"

#include "format/bytes.hpp"
#include "format/container.hpp"
#include "shim/abi/runtime.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace halo {
namespace {

constexpr std::array got_sections{".got", ".got.plt"};
constexpr std::uint64_t max_got_size = 1 << 20;

/// Whether the instruction at `address` starts with `opcode`, is `size` bytes long and names `target`.
bool names(const ElfFile& file, std::uint64_t address, std::string_view opcode, unsigned size,
           std::uint64_t target) try {
    const std::string code = file.read(address, size);
    return code.starts_with(opcode) && address + size + read_at<std::int32_t>(code, opcode.size()) == target;
} catch (const Error&) {
    return false;
}

/// halod writes where these links lead, so the code that reads those places must agree with them.
bool is_borne_out(const RuntimeRecord& runtime, std::span<const FunctionRecord> records,
                  const ElfFile& file) {
    const auto in_got = [&](const auto& helper) {
        return std::ranges::any_of(got_sections, [&](const char* name) {
            const ElfSection table = file.section(name).value_or(ElfSection{});
            return helper.second - table.address < table.size;
        });
    };
    const auto gated = std::ranges::find_if(records, &FunctionRecord::gate);
    return names(file, runtime.wake + abi::wake_check_offset, "\x80\x3d", 7, runtime.mailbox) && // cmpb
           names(file, runtime.debugger_hook, "\x48\x8d\x05", 7, runtime.debugger_list) &&       // lea
           (gated == records.end() ||
            names(file, gated->entry - abi::gate_prefix_size, "\x4c\x8d\x15", 7, runtime.slots)) && // lea
           std::ranges::all_of(runtime.helper_slots, in_got);
}

} // namespace

bool Catalog::built_with_halo(const ElfFile& file) {
    return file.section(abi::record_section).has_value();
}

Catalog::Catalog(std::shared_ptr<const ElfFile> file) : file_(std::move(file)) {
    const auto records = file_->section(abi::record_section);
    const auto runtime = file_->section(abi::runtime_section);
    const auto gates = file_->section(abi::gate_section);
    if (!runtime)
        throw Error("it was compiled with halo-cc but linked without it; link it with halo-cc too");
    if (!records || !gates || !file_->section(abi::container_section))
        throw damaged("a section of it has been removed");
    if (records->size > max_records_size)
        throw Error("its records are over the limit of {} MiB; build less of it with -fhalo",
                    max_records_size >> 20);
    // halod copies these from each process, and sends them to workers.
    for (const char* name : got_sections)
        if (file_->section(name).value_or(ElfSection{}).size > max_got_size)
            throw Error("its {} is over the limit of {} MiB; split it into libraries", name,
                        max_got_size >> 20);
    runtime_ = read_runtime(file_->read(runtime->address, sizeof(abi::Runtime)), runtime->address);
    records_ = read_records(file_->read(*records), records->address);

    const AddressRange span = file_->span();
    const AddressRange gate_range{gates->address, gates->address + gates->size};
    const auto plausible = [&](const FunctionRecord& record) {
        return span.contains(record.entry) && span.contains(record.container) &&
               (record.gate == 0 || gate_range.contains(record.gate));
    };
    if (!std::ranges::all_of(records_, plausible))
        throw damaged("a record points outside the program");
    if (!is_borne_out(runtime_, records_, *file_))
        throw damaged("its records do not match its code");
    has_unwind_tables_ = std::ranges::any_of(records_, [&](const FunctionRecord& record) {
        return file_->function_start(record.entry).has_value();
    });
}

const FunctionRecord* Catalog::containing(std::uint64_t address) const {
    if (has_unwind_tables_) {
        const auto start = file_->function_start(address);
        return start ? at(*start) : nullptr;
    }
    const auto next = std::ranges::upper_bound(records_, address, {}, &FunctionRecord::entry);
    return next == records_.begin() ? nullptr : at(std::prev(next)->entry);
}

std::string Catalog::symbol(const FunctionRecord& function) const {
    const std::vector<std::string> names =
        read_names([&](std::uint64_t address, std::uint64_t size) { return file_->read(address, size); },
                   function.container);
    if (function.name >= names.size())
        throw damaged("a function has no name");
    return names[function.name];
}

} // namespace halo
