#include "elf/frame_table.hpp"
#include "processor/host.hpp"

#include <dwarf.h>

#include <array>
#include <cstdlib>
#include <utility>

namespace halo {
namespace {

constexpr std::size_t max_entries = 8192;

/// Where a register is saved, from the CFA; nothing if it is unchanged, undefined or somewhere else.
std::optional<std::int32_t> saved_at(Dwarf_Frame* frame, int number) {
    std::array<Dwarf_Op, 3> storage{};
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_register(frame, number, storage.data(), &ops, &count) != 0 || count != 2 ||
        ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
        return std::nullopt;
    return static_cast<std::int32_t>(ops[1].number);
}

/// libdw tells such a register from an unchanged one by giving a place for its operations.
bool is_undefined(Dwarf_Frame* frame, int number) {
    std::array<Dwarf_Op, 3> storage{};
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    return dwarf_frame_register(frame, number, storage.data(), &ops, &count) == 0 && count == 0 && ops;
}

std::optional<FrameRule> simplify(Dwarf_Frame* frame) {
    const auto [stack_pointer, frame_pointer, return_address] = host::registers;
    Dwarf_Op* cfa = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        (std::cmp_not_equal(cfa->number, stack_pointer) && std::cmp_not_equal(cfa->number, frame_pointer)))
        return std::nullopt;
    const auto return_slot = saved_at(frame, return_address);
    if (!return_slot && (host::entry_rule.return_address || is_undefined(frame, return_address)))
        return std::nullopt;
    return FrameRule{.base = std::cmp_equal(cfa->number, stack_pointer) ? FrameRule::Base::StackPointer
                                                                        : FrameRule::Base::FramePointer,
                     .cfa_offset = static_cast<std::int32_t>(cfa->number2),
                     .return_address = return_slot,
                     .saved_fp = saved_at(frame, frame_pointer)};
}

} // namespace

FrameTable::Entry FrameTable::at(std::uint64_t address) {
    if (const auto known = entries_.find(address); known != entries_.end())
        return known->second;
    // The hot addresses come back within a few samples, so forgetting all is as good as choosing.
    if (entries_.size() == max_entries)
        entries_.clear();

    Entry& entry = entries_[address];
    Dwarf_Frame* frame = nullptr;
    if (cfi_ && dwarf_cfi_addrframe(cfi_.get(), address, &frame) == 0) {
        const Owned<Dwarf_Frame, std::free> owner(frame);
        entry = {.covered = true,
                 .is_outermost = is_undefined(frame, host::registers.return_address),
                 .rule = simplify(frame)};
    }
    return entry;
}

} // namespace halo
