#pragma once

#include "attach/roll_call.hpp"
#include "elf/catalog.hpp"
#include "target/earlier_arenas.hpp"
#include "target/memory_walk.hpp"

namespace halo {

/// Finds the earlier arenas of a module that its process can never enter again.
///
/// Such an arena is not the latest, no gate leads into it, no thread is in it, and no word of the process's
/// memory holds an address of its code. That covers the stacks of threads and fibers, saved registers, and
/// what unwinders have cached. Since a program may move a stack, everything is looked at twice.
class VacancyCheck {
public:
    /// The references must outlive it. Throws, as step() does, if the process cannot be examined.
    VacancyCheck(pid_t process, const ProcessImage& image, const ModuleMemory& memory, const Catalog& catalog,
                 std::uint64_t bias);
    VacancyCheck(const VacancyCheck&) = delete;

    /// `stack` is what the sample unwinds to.
    void sampled(const Sample& sample, std::span<const std::uint64_t> stack);
    /// Returns whether the result is final.
    bool step(Time now);
    [[nodiscard]] const std::vector<EarlierArena>& vacant() const { return vacant_; }

private:
    void strike_out(std::span<const std::uint64_t> words);
    void call_roll();
    /// What a finished call has left below a thread's stack pointer would otherwise count for ever.
    [[nodiscard]] std::vector<AddressRange> unused_stack(const AddressSpace& space) const;

    pid_t process_;
    const ProcessImage& image_;
    const ModuleMemory& memory_;
    AddressRange room_;
    std::vector<AddressRange> halos_own_; ///< memory that names arenas, but leads no thread there
    std::uint64_t program_entry_;
    std::vector<EarlierArena> vacant_;
    /// For each thread, the highest stack pointer at which it has been seen on the stack that it began with.
    std::map<pid_t, std::uint64_t> shallowest_;
    std::optional<RollCall> roll_call_;
    std::optional<MemoryWalk> walk_;
    unsigned rounds_ = 0;
    Time next_call_{};
};

} // namespace halo
