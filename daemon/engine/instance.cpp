#include "engine/instance.hpp"

#include "base/log.hpp"
#include "engine/program.hpp"
#include "engine/survivors.hpp"
#include "engine/system_calls.hpp"
#include "format/bytes.hpp"
#include "profile/frame_table.hpp"

#include <elf.h>

#include <algorithm>
#include <ranges>

namespace halo {
namespace {

constexpr Seconds shortest_rest = 20ms;
constexpr Seconds longest_rest = 1min;
/// A seccomp filter may arrive after the check, so a request does not stand for long unchecked.
constexpr Seconds request_life = 1s;
/// A process that has not been seen at work for this long is not asked to attach.
constexpr Seconds idle_after = 10s;
/// Enough for each section's harness and winner.
constexpr std::size_t most_frame_tables = 2 * abi::max_sections;
/// A worker could claim any number of inlined functions at one address.
constexpr std::size_t deepest_stack = 300;
constexpr char register_frame[] = "__register_frame_info";

std::string file_name(const Module& module) {
    return std::filesystem::path(module.code.path).filename();
}

/// A daemon has one engine, and its instances end before it does.
PerfDirectory& perf_directory(const Services& services) {
    static PerfDirectory directory(services.is_private ? private_arena : system_arena);
    return directory;
}

/// Nothing if the process has ended.
std::optional<uid_t> user_of(pid_t pid) try { return kernel_facts(pid).uid; } catch (const Error&) {
    return std::nullopt;
}

/// Whether it gained rights at its exec, as a setgid program does, yet runs as the user who started it. That
/// user's own copy of the file would share its code, and so its sampled values.
bool outranks_its_user(pid_t thread, uid_t user) {
    const std::string vector = read_file(fmt::format("/proc/{}/auxv", thread));
    std::map<std::uint64_t, std::uint64_t> facts;
    for (std::size_t at = 0; at < vector.size(); at += sizeof(Elf64_auxv_t))
        facts.emplace(read_at<std::uint64_t>(vector, at), read_at<std::uint64_t>(vector, at + 8));
    return user != 0 && facts[AT_SECURE] != 0 && facts[AT_UID] == user;
}

} // namespace

Instance::Instance(Process& process, Program& program, const Module& module, Services& services)
    : process_(process), program_(program), catalog_(program.catalog()), services_(services),
      bias_(module.bias), range_(module.range), is_executable_(module.code.path == process.facts.exe),
      memory_(process.image->address_space().thread()),
      gates_(memory_, bias_, bias_ + catalog_.runtime().slots) {
    // The memory was opened after the modules were listed. An exec in between would show now.
    process.image->refresh();
    const Module* same = process.image->find(range_.start);
    if (!same || same->bias != bias_ || same->file->content_digest() != catalog_.file().content_digest())
        throw Error("it changed while it was being examined");
    if (outranks_its_user(process.image->address_space().thread(), process.facts.uid))
        throw Error("it is setuid, setgid or has file capabilities, and runs as its caller, who could read "
                    "its new code; start it from a unit that grants those rights");
}

bool Instance::attempt(Time now, const std::function<void()>& work) {
    const bool recovered = now > rest_until_ + 2 * rest_ + 2s;
    try {
        work();
        if (recovered && process_.reason == failure_)
            process_.reason.clear();
        return true;
    } catch (const Error& error) {
        rest_ = recovered ? shortest_rest : std::min(2 * rest_, longest_rest);
        rest_until_ = now + rest_;
        // A process that ends was not refused.
        if (!dynamic_cast<const OutOfReach*>(&error))
            process_.reason = failure_ = error.what();
        log::debug("process {}: {}", process_.pid, error.what());
        return false;
    }
}

bool Instance::stale() const {
    const Module* module = process_.image->find(range_.start);
    if (shared_with_stranger_ || !module || module->bias != bias_ || !Catalog::built_with_halo(*module->file))
        return true;
    try {
        return attached_ && wake_->progress() != Wake::Progress::Attached;
    } catch (const Error&) {
        return true;
    }
}

void Instance::check_allowed(std::span<const SystemCall> calls) const {
    const std::uint64_t counts = bias_ + catalog_.runtime().slots + offsetof(abi::Slots, confinement);
    const auto before = memory_.read<abi::Confinement>(counts);
    if (const auto refused = services_.seccomp.first_refused(process_.pid, calls))
        throw Error("its seccomp filter does not allow {}, which Halo needs; allow that call", *refused);
    // Once the module has been unloaded, the address may hold anything.
    if (before.vetted != before.ended && (!attached_ || wake_->progress() == Wake::Progress::Attached))
        memory_.write(counts + offsetof(abi::Confinement, vetted), before.ended);
}

void Instance::check_trials_allowed() const {
    check_allowed(trial_calls());
}

void Instance::wake(Time now) {
    --services_.wakes_left;
    process_.image->refresh();
    const KernelFacts facts = kernel_facts(process_.image->address_space().thread());
    if (facts.locks_memory)
        throw Error("it locks its memory, which would pin all of Halo's arena");
    if (std::ranges::any_of(process_.image->modules(),
                            [](const Module& module) { return file_name(module).starts_with("libunwind"); }))
        throw Error("it uses libunwind, which cannot be told of new code; link it with libgcc's unwinder");
    const auto room = process_.image->address_space().free_range_near(range_, Arena::total_size);
    if (!room)
        throw Error("its address space has no {} MiB free near its code", Arena::total_size >> 20);
    check_allowed(attach_calls());

    wake_.emplace(memory_, bias_ + catalog_.runtime().mailbox);
    admitted_ = false;
    woken_ = checked_ = next_poll_ = now;
    std::ignore = exposure();
    try {
        perf_symbols_.emplace(perf_directory(services_), program_.uid());
        arena_.emplace(memory_, bias_, room->start, wake_->token(), services_.ticks_per_second(),
                       perf_symbols_->arena_name().c_str());
        arena_->add_debugger(catalog_.runtime());
        wake_->request(facts.own_pid, room->start, services_.sockets[requests_++ % services_.sockets.size()]);
    } catch (const Error&) {
        wake_.reset();
        throw;
    }
}

void Instance::withdraw() {
    close_gates([&](const FunctionRecord& function) { return inherited_.contains(&function); });
    wake_.reset();
    arena_.reset();
}

void Instance::attach(Time now, std::span<const FunctionRecord* const> through) {
    const bool idle = !process_.hot() && now > process_.active + idle_after;
    if (attached_ || (!wake_ && (idle || services_.wakes_left == 0)) ||
        (wake_ && !admitted_ && now < next_poll_))
        return;
    if (!wake_)
        wake(now);
    next_poll_ = now + std::min<Seconds>((now - woken_) / 2, request_life / 2);
    const Wake::Progress progress = wake_->progress();
    if (progress == Wake::Progress::Waiting && !admitted_ && now > checked_ + request_life) {
        checked_ = now;
        if (idle)
            return withdraw();
        try {
            check_allowed(attach_calls());
        } catch (const Error&) {
            withdraw();
            throw;
        }
    }
    if (progress == Wake::Progress::Waiting) {
        for (const FunctionRecord* function : through) {
            if (std::ranges::find(waking_through_, function) == waking_through_.end()) {
                gates_.route(*function, bias_ + catalog_.runtime().wake);
                waking_through_.push_back(function);
            }
        }
        return;
    }

    if (progress == Wake::Progress::Failed || !admitted_) {
        const std::string failure = wake_->failure();
        withdraw();
        throw Error("{}", failure);
    }
    for (const FunctionRecord* function : std::exchange(waking_through_, {}))
        gates_.route(*function, 0);
    inherited_.clear();
    arena_->activate();
    attached_ = true;
    process_.reason.clear();
    // At an exec, the process may have been woken before it had loaded its libraries.
    process_.image->refresh();
    explainer_ = std::make_shared<ProcessImage::GeneratedCode>(std::bind_front(&Instance::explain, this));
    process_.image->explain_with(explainer_);
    find_unwinders();
    log::debug("process {} attached", process_.pid);
}

std::optional<Regions> Instance::admit(std::string_view token) {
    if (!wake_ || admitted_ || token != wake_->token())
        return std::nullopt;
    admitted_ = true;
    woken_ = Clock::now();
    return arena_->release_descriptors();
}

void Instance::close_gates(const std::function<bool(const FunctionRecord&)>& keep) {
    waking_through_.clear();
    gates_.close_all(catalog_.records(), keep);
    if (!keep)
        return;
    std::erase_if(inherited_, [&](const auto& each) { return !keep(*each.first); });
    for (const auto& [function, slot] : inherited_)
        gates_.reopen(*function, slot);
}

void Instance::route(const FunctionRecord& function, std::uint64_t target) {
    if (target != 0 && wake_->progress() != Wake::Progress::Attached)
        throw Error("it is no longer attached");
    inherited_.erase(&function);
    gates_.route(function, target);
}

bool Instance::inherits(const FunctionRecord& function) {
    const std::uint8_t slot = wake_ ? 0 : gates_.slot_of(function);
    if (slot != 0)
        inherited_[&function] = slot;
    return slot != 0;
}

Exposure& Instance::exposure() {
    if (!exposure_)
        exposure_ = process_.exposures.emplace_back(
            std::make_shared<Exposure>(program_.key(), catalog_.file().content_digest()));
    return *exposure_;
}

void Instance::check_user() {
    if (user_of(process_.image->address_space().thread()).value_or(program_.uid()) == program_.uid())
        return;
    process_.next_look = {};
    throw Error("it has changed its user, and will be tuned afresh");
}

/// New code holds run-time values, and a child sees all that goes into the arena that it inherited.
void Instance::check_heirs() {
    shared_with_stranger_ |= std::ranges::any_of(exposure().heirs, [&](pid_t heir) {
        return user_of(heir).value_or(program_.uid()) != program_.uid();
    });
    if (!shared_with_stranger_)
        return;
    process_.next_look = {};
    throw Error("a child of it has changed its user, so it will get an arena that they do not share");
}

const Placement& Instance::place(unsigned section, const std::string& name, const Image& image) {
    if (const Placement* placed = placement(section, name))
        return *placed;
    check_user();
    check_heirs();
    const Placement placed = arena_->place(image, section);
    perf_symbols_->add(placed.start - arena_->address(), image.debug.symbols);
    return placements_[{section, name}] = placed;
}

const Placement* Instance::placement(unsigned section, const std::string& name) const {
    const auto found = placements_.find({section, name});
    return found == placements_.end() ? nullptr : &found->second;
}

const Placement& Instance::probe(const FunctionRecord& function) {
    if (!probes_.contains(function.entry))
        probes_.emplace(function.entry, arena_->place_probe(function));
    return probes_.at(function.entry);
}

const ImageName* Instance::image_at(std::uint64_t address) const {
    for (const auto& [name, placed] : placements_)
        if (placed.start <= address && address < placed.end)
            return &name;
    return nullptr;
}

std::optional<FrameRule> Instance::explain(std::vector<std::uint64_t>& stack) {
    const std::uint64_t address = stack.back();
    const ImageName* image = image_at(address);
    if (!image)
        return std::nullopt;
    // A run of frames in one section is one call of its root. The innermost address tells the version.
    if (const ImageName* callee = stack.size() > 1 ? image_at(stack.end()[-2]) : nullptr;
        callee && callee->section == image->section)
        stack.pop_back();
    const Placement& placed = placements_.at(*image);
    const auto is_root = [&](std::uint64_t function) {
        return std::ranges::any_of(program_.sections(), [&](const auto& section) {
            return section->refusal().empty() && Heat::function_of(section->root()) == function;
        });
    };
    // A copy of another section's root is not reached through that gate, so it must not make it look hot.
    for (const DebugInfo::Origin& origin : std::views::reverse(placed.origins))
        if (address - placed.start - origin.start < origin.size && stack.size() < deepest_stack &&
            catalog_.at(origin.function) && !is_root(origin.function))
            stack.insert(stack.end() - 1, bias_ + origin.function);

    if (frame_tables_.size() > most_frame_tables)
        frame_tables_.clear();
    std::shared_ptr<FrameTable>& table = frame_tables_[placed.start];
    if (!table)
        table = std::make_shared<FrameTable>(placed.symbol_file);
    return table->at(address).rule;
}

void Instance::read_slots(SectionFacts& facts) const {
    facts.slots.clear();
    facts.empty_slots.clear();
    for (const char* name : {".got", ".got.plt"}) {
        const ElfSection table = catalog_.file().section(name).value_or(ElfSection{});
        const std::string words = memory_.read(bias_ + table.address, std::min(table.size, range_.size()));
        for (std::size_t at = 0; at + 8 <= words.size(); at += 8) {
            const auto value = read_at<std::uint64_t>(words, at);
            if (value == 0)
                facts.empty_slots.push_back(table.address + at);
            else if (range_.contains(value))
                facts.slots[table.address + at] = value - bias_;
        }
    }
}

std::uint64_t Instance::linked_unwinder() const {
    return memory_.read<std::uint64_t>(bias_ + catalog_.runtime().helper_slots.at(register_frame));
}

// -static-libgcc gives a module an unwinder of its own. That of another library could be unloaded at any
// time, so it is never called.
void Instance::find_unwinders() {
    if (!attached_)
        return;
    arena_->add_unwinder(linked_unwinder());
    for (const auto& other : process_.instances)
        if (other->is_executable_)
            arena_->add_unwinder(other->linked_unwinder());
    // A C program has no unwinder until glibc loads this one, for backtrace() or pthread_cancel().
    for (const Module& module : process_.image->modules())
        if (file_name(module).starts_with("libgcc_s"))
            if (const auto symbol = module.file->dynamic_symbol(register_frame))
                arena_->add_unwinder(module.bias + *symbol);
}

} // namespace halo
