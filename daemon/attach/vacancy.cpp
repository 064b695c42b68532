#include "attach/vacancy.hpp"

#include "base/kernel_facts.hpp"
#include "base/secret_memory.hpp"
#include "processor/host.hpp"
#include "shim/abi/debugger.hpp"

#include <elf.h>

#include <algorithm>

namespace halo {
namespace {

constexpr unsigned rounds_needed = 2;
constexpr Seconds call_interval = 100ms;
constexpr std::uint64_t red_zone = 128;
constexpr std::uint64_t largest_guard = 64 << 10;

bool is_whole_stack(const Mapping& mapping, const AddressSpace& space) {
    const Mapping* below = space.find(mapping.start - 1);
    return mapping.path == "[stack]" || (below && !below->readable && below->size() <= largest_guard);
}

} // namespace

VacancyCheck::VacancyCheck(pid_t process, const ProcessImage& image, const ModuleMemory& memory,
                           const Catalog& catalog, std::uint64_t bias)
    : process_(process), image_(image), memory_(memory), room_(catalog.room().moved_by(bias).bytes),
      program_entry_(auxiliary_vector(image.address_space().thread())[AT_ENTRY]),
      vacant_(earlier_arenas(catalog.room().moved_by(bias), AddressSpace::read(process), memory)) {
    if (has_secret_memory(process))
        throw Error("it has locked or undumpable memory, which halod does not read");
    const std::uint64_t mailbox = bias + catalog.runtime().mailbox;
    const std::uint64_t list = bias + catalog.runtime().debugger_list;
    halos_own_ = {room_, {mailbox, mailbox + sizeof(abi::Mailbox)}, {list, list + sizeof(abi::DebuggerList)}};

    // halod leads gates only into the latest arena, so from here on no other gains a caller.
    const abi::Request latest = memory.read<abi::Mailbox>(mailbox).request;
    std::erase_if(vacant_, [&](const EarlierArena& each) {
        return each.token == std::string_view(latest.token, sizeof latest.token);
    });
    const std::string gates = memory.read(bias + catalog.gates().start, catalog.gates().size());
    std::vector<std::uint64_t> words(gates.size() / sizeof(std::uint64_t));
    std::memcpy(words.data(), gates.data(), std::span(words).size_bytes());
    strike_out(words);
    call_roll();
}

void VacancyCheck::strike_out(std::span<const std::uint64_t> words) {
    for (const std::uint64_t word : words)
        for (const std::uint64_t address :
             {host::without_signature(word), word & abi::Diverted ? word >> 8 : 0})
            if (room_.contains(address))
                std::erase_if(vacant_, [&](const EarlierArena& each) { return each.has_code_at(address); });
}

void VacancyCheck::call_roll() {
    walk_.reset();
    roll_call_.emplace(process_, [this](std::uint64_t address) { strike_out({&address, 1}); });
}

void VacancyCheck::sampled(const Sample& sample, std::span<const std::uint64_t> stack) {
    roll_call_->sampled(sample);
    strike_out(stack);
    // A fiber's stack may lie inside a thread's, with the thread's own frames below it.
    if (image_.is_start_of_thread(stack.back(), program_entry_))
        shallowest_[sample.thread] = std::max<std::uint64_t>(shallowest_[sample.thread], sample.registers.sp);
}

std::vector<AddressRange> VacancyCheck::unused_stack(const AddressSpace& space) const {
    std::map<const Mapping*, unsigned> users;
    for (const auto& [thread, pointer] : roll_call_->stacks())
        ++users[space.find(pointer)];
    std::vector<AddressRange> unused;
    for (const auto& [thread, pointer] : shallowest_)
        if (const Mapping* mapping = space.find(pointer); mapping && users[mapping] == 1 &&
                                                          roll_call_->stacks().contains(thread) &&
                                                          is_whole_stack(*mapping, space))
            unused.push_back(
                {mapping->start, std::max(mapping->start, (pointer - red_zone) & -sizeof pointer)});
    return unused;
}

bool VacancyCheck::step(Time now) {
    if (!walk_ && now >= next_call_) {
        next_call_ = now + call_interval;
        if (roll_call_->is_complete()) {
            const AddressSpace space = AddressSpace::read(process_);
            std::vector<AddressRange> spared = unused_stack(space);
            spared.insert(spared.end(), halos_own_.begin(), halos_own_.end());
            walk_.emplace(space, memory_, std::move(spared));
        }
    }
    if (walk_ && !walk_->step(std::bind_front(&VacancyCheck::strike_out, this))) {
        ++rounds_;
        call_roll();
    }
    return vacant_.empty() || rounds_ == rounds_needed;
}

} // namespace halo
