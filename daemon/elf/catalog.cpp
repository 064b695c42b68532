#include "elf/catalog.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "elf/container.hpp"
#include "shim/abi/room.hpp"
#include "shim/abi/runtime.hpp"

#include <algorithm>
#include <span>

namespace halo {
namespace {

constexpr std::uint64_t largest_runtime = 1024;

bool names(const ElfFile& file, std::uint64_t witness, std::uint64_t target) try {
    return file.format().witnessed(file.read(witness, file.format().facts.witness_bytes), witness) == target;
} catch (const Error&) {
    return false;
}

/// halod writes where these links lead, so the code that reads those places must agree with them.
bool is_borne_out(const RuntimeRecord& runtime, const ElfFile& file) {
    const auto in_got = [&](const auto& helper) {
        return std::ranges::any_of(got_sections, [&](const char* name) {
            const ElfSection table = file.section(name).value_or(ElfSection{});
            return helper.second - table.address < table.size;
        });
    };
    const ElfSection room = file.section(abi::room_section).value_or(ElfSection{});
    constexpr unsigned landing_pad = 4;
    return names(file, runtime.witness, runtime.mailbox) &&
           names(file, runtime.debugger_hook + landing_pad, runtime.debugger_list) &&
           runtime.room_start == room.address && runtime.room_end == room.address + room.size &&
           std::ranges::all_of(runtime.helper_slots, in_got);
}

Room find_room(const RuntimeRecord& runtime, const ElfFile& file) {
    constexpr std::uint64_t header_size = 12;
    constexpr std::uint64_t entry_size = sizeof(abi::FrameEntry);
    const std::uint64_t header = file.section(".eh_frame_hdr").value_or(ElfSection{}).address;
    const ElfSection described = file.section(abi::spare_section).value_or(ElfSection{});
    const std::vector<std::uint64_t>& starts = file.frame_starts();
    const std::uint64_t first = std::ranges::lower_bound(starts, described.address) - starts.begin();
    AddressRange spares{header + header_size + first * entry_size,
                        header + header_size + starts.size() * entry_size};
    // The page in which the spare entries begin stays the file's own, if it may hold code.
    const std::string_view page_section = file.format().facts.page_section;
    const auto past_code = page_section.empty() ? std::nullopt : file.section(page_section);
    if (!past_code || past_code->address > page_down(spares.start))
        spares.start += (page_up(spares.start) - spares.start + entry_size - 1) / entry_size * entry_size;
    const AddressRange bytes{page_up(runtime.room_start), page_down(runtime.room_end)};
    if (spares.start >= spares.end || starts.back() >= described.address + described.size ||
        starts.back() >= bytes.start || bytes.start >= bytes.end || bytes.end > file.span().end ||
        !std::in_range<std::int32_t>(bytes.end - header))
        throw Error(
            "its .eh_frame_hdr has no spare entries for new code; link it with --eh-frame-hdr and the "
            "linker's own script");
    return {bytes, header, spares, runtime.room_start, file.has_landing_pads()};
}

} // namespace

bool Catalog::built_with_halo(const ElfFile& file) {
    return file.section(abi::record_section).has_value();
}

Catalog::Catalog(std::shared_ptr<const ElfFile> file, Part part) : file_(std::move(file)) {
    const auto records = file_->section(abi::record_section);
    const auto runtime = file_->section(abi::runtime_section);
    const auto gates = file_->section(abi::gate_section);
    if (!runtime)
        throw Error("it was compiled with halo-cc but linked without it; link it with halo-cc too");
    if (&file_->format() != &Format::native())
        throw Error("it was built for {}, and this machine is {}", file_->format().facts.name,
                    Format::native().facts.name);
    runtime_ = read_runtime(file_->read(runtime->address, std::min(runtime->size, largest_runtime)),
                            runtime->address, file_->format());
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
    if (part == Part::All)
        records_ = read_records(file_->read(records->address, records->size), records->address);

    const AddressRange span = file_->span();
    gates_ = {gates->address, gates->address + gates->size};
    const auto plausible = [&](const FunctionRecord& record) {
        return span.contains(record.entry) && span.contains(record.container) &&
               (record.gate == 0 || (gates_.contains(record.gate) && (record.gate - gates_.start) % 8 == 0));
    };
    if (gates->size > max_records_size || !std::ranges::all_of(records_, plausible))
        throw damaged("a record points outside the program");
    if (!is_borne_out(runtime_, *file_))
        throw damaged("its records do not match its code");
    room_ = find_room(runtime_, *file_);
    has_unwind_tables_ = std::ranges::any_of(records_, [&](const FunctionRecord& record) {
        return file_->function_start(record.entry).has_value();
    });
    if (!file_->revision())
        throw Error("its file changed while it was being read");
}

void Catalog::offer(std::shared_ptr<const ElfFile> copy) {
    if (!file_->revision() && copy->content_digest() == file_->content_digest())
        file_ = std::move(copy);
}

const std::vector<const FunctionRecord*>& Catalog::sound_gates() const {
    constexpr std::uint64_t stride = 256 << 10;
    if (sound_gates_)
        return *sound_gates_;
    std::vector<const FunctionRecord*> sound;
    for (auto first = records_.begin(), end = first; first != records_.end(); first = end) {
        end = std::ranges::upper_bound(first, records_.end(), first->entry + stride, {},
                                       &FunctionRecord::entry);
        const FunctionRecord& last = end[-1];
        const std::string code = file_->read(
            first->entry, last.entry - first->entry + (last.gate ? FunctionRecord::telling_bytes() : 1));
        for (const FunctionRecord& each : std::span(first, end))
            if (const auto rest = std::string_view(code).substr(each.entry - first->entry);
                each.gate != 0 && rest.size() >= FunctionRecord::telling_bytes() && each.has_check(rest))
                sound.push_back(&each);
    }
    std::ranges::sort(sound, {}, &FunctionRecord::gate);
    return sound_gates_.emplace(std::move(sound));
}

std::uint64_t Catalog::size_of(const FunctionRecord& function) const {
    constexpr std::uint64_t largest = 1 << 20;
    const auto next = std::ranges::upper_bound(records_, function.entry, {}, &FunctionRecord::entry);
    return next == records_.end() ? 0 : std::min(next->entry - function.entry, largest);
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
