#include "elf/records.hpp"

#include "base/bytes.hpp"
#include "shim/abi/runtime.hpp"

#include <algorithm>

namespace halo {

bool FunctionRecord::has_check(std::string_view code) const {
    return Format::native().gate_of(code, entry, check_size) == gate;
}

std::vector<FunctionRecord> read_records(std::string_view section, std::uint64_t address) {
    std::vector<FunctionRecord> records;
    for (std::size_t position = 0; position < section.size();) {
        const auto record = read_at<abi::Record>(section, position);
        if (record.size < sizeof record || record.size > section.size() - position)
            throw damaged("a function's record has an impossible size");
        check_version(record.version, abi::record_version);
        if (records.size() == max_records)
            throw Error("it is over the limit of {} functions; build less of it with -fhalo", max_records);
        const auto link = [&](std::int32_t offset) { return offset ? address + position + offset : 0; };
        records.push_back({.entry = link(record.entry),
                           .gate = link(record.gate),
                           .holder = link(record.holder),
                           .container = link(record.container),
                           .name = record.name & ~abi::split_sums_bit,
                           .position = static_cast<std::uint32_t>(position),
                           .loop_depth = record.loop_depth,
                           .check_size = record.check_size,
                           .has_split_sums = (record.name & abi::split_sums_bit) != 0});
        position += record.size;
    }
    std::ranges::sort(records, {},
                      [](const FunctionRecord& each) { return std::pair(each.entry, each.position); });
    return records;
}

std::vector<ReferenceRecord> read_references(std::string_view section, std::uint64_t address,
                                             const FunctionRecord& record) {
    const std::size_t end = record.position + read_at<abi::Record>(section, record.position).size;
    std::vector<ReferenceRecord> references;
    for (std::size_t at = record.position + sizeof(abi::Record); at < end; at += sizeof(abi::Reference)) {
        const auto reference = read_at<abi::Reference>(section, at);
        references.push_back({.name = reference.name_and_kind >> 2,
                              .kind = static_cast<abi::ReferenceKind>(reference.name_and_kind & 3),
                              .target = address + record.position + reference.target});
    }
    return references;
}

RuntimeRecord read_runtime(std::string_view section, std::uint64_t address, const Format& format) {
    check_version(read_at<std::uint32_t>(section, 0), abi::runtime_version);
    const auto link = [&](std::size_t field) {
        return address + field + read_at<std::int32_t>(section, field);
    };
    RuntimeRecord runtime{.room_start = link(offsetof(abi::Runtime, room[0])),
                          .room_end = link(offsetof(abi::Runtime, room[1])),
                          .mailbox = link(offsetof(abi::Runtime, mailbox)),
                          .witness = link(offsetof(abi::Runtime, witness)),
                          .debugger_list = link(offsetof(abi::Runtime, debugger_list)),
                          .debugger_hook = link(offsetof(abi::Runtime, debugger_hook))};
    for (std::size_t i = 0; i < abi::helper_count; ++i)
        runtime.helper_slots[abi::helper_names[i]] = link(offsetof(abi::Runtime, helper_slots) + 4 * i);
    format.find_helpers(section, address, runtime.helper_slots);
    return runtime;
}

const FunctionRecord* find_record(const std::vector<FunctionRecord>& records, std::uint64_t entry) {
    const auto found = std::ranges::lower_bound(records, entry, {}, &FunctionRecord::entry);
    return found != records.end() && found->entry == entry ? &*found : nullptr;
}

} // namespace halo
