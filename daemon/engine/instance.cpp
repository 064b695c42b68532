#include "engine/instance.hpp"

#include "base/log.hpp"
#include "engine/program.hpp"
#include "engine/survivors.hpp"
#include "format/bytes.hpp"
#include "profile/frame_table.hpp"

#include <elf.h>

#include <algorithm>
#include <ranges>

namespace halo {
namespace {

constexpr Seconds shortest_rest = 20ms;
constexpr Seconds longest_rest = 1min;
/// A request costs halod while it stands. Each that meets no call stands longer, and after some, the next
/// waits.
constexpr Seconds first_request_life = 1s;
constexpr unsigned growing_requests = 3;
constexpr Seconds longest_wait_to_request = 5min;
/// A process that has not been seen at work for this long is not asked to attach.
constexpr Seconds idle_after = 10s;
/// Enough for each section's harness and winner.
constexpr std::size_t most_frame_tables = 2 * abi::max_sections;
/// A worker could claim any number of inlined functions at one address.
constexpr std::size_t deepest_stack = 300;

/// A daemon has one engine, and its instances end before it does.
PerfDirectory& perf_directory(const Services& services) {
    static PerfDirectory directory(services.is_private ? private_arena : system_arena);
    return directory;
}

/// Nothing if the process has ended.
std::optional<uid_t> user_of(pid_t pid) try { return kernel_facts(pid).uid; } catch (const Error&) {
    return std::nullopt;
}

/// What the kernel told the process at its exec.
std::map<std::uint64_t, std::uint64_t> auxiliary_vector(pid_t thread) {
    const std::string vector = read_file(fmt::format("/proc/{}/auxv", thread));
    std::map<std::uint64_t, std::uint64_t> facts;
    for (std::size_t at = 0; at < vector.size(); at += sizeof(Elf64_auxv_t))
        facts.emplace(read_at<std::uint64_t>(vector, at), read_at<std::uint64_t>(vector, at + 8));
    return facts;
}

/// Whether it gained rights at its exec, as a setgid program does, yet runs as the user who started it. That
/// user's own copy of the file would share its code, and so its sampled values.
bool outranks_its_user(pid_t thread, uid_t user) {
    auto facts = auxiliary_vector(thread);
    return user != 0 && facts[AT_SECURE] != 0 && facts[AT_UID] == user;
}

bool has_mapped(const ProcessImage& image, std::uint64_t bias, const Catalog& catalog) {
    const Module* module = image.find(bias + catalog.file().span().start);
    return module && module->bias == bias && Catalog::built_with_halo(*module->file) &&
           module->file->content_digest() == catalog.file().content_digest();
}

} // namespace

ModuleMemory reach(pid_t pid, ProcessImage& image, const Module& module, const Catalog& catalog) {
    const pid_t thread = image.address_space().thread();
    const bool is_executable = module.range.contains(auxiliary_vector(thread)[AT_ENTRY]);
    ModuleMemory memory(
        pid, thread, is_executable ? std::nullopt : std::optional(module.bias + catalog.runtime().mailbox));
    // The memory was opened after the modules were listed. An exec or a reload in between would show now.
    image.refresh();
    if (!has_mapped(image, module.bias, catalog))
        throw Error("it changed while it was being examined");
    return memory;
}

Instance::Instance(Process& process, Program& program, const Module& module, Services& services)
    : process_(process), program_(program), catalog_(program.catalog()), services_(services),
      bias_(module.bias), range_(module.range), memory_(reach(process.pid, *process.image, module, catalog_)),
      gates_(memory_, bias_) {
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

bool Instance::stale() const try {
    return shared_with_stranger_ || !memory_.is_loaded() || !has_mapped(*process_.image, bias_, catalog_) ||
           (attached_ && invitation_->progress() != Invitation::Progress::Attached);
} catch (const Error&) {
    return true;
}

void Instance::check_trials_allowed() {
    if (memory_.read<abi::Mailbox>(bias_ + catalog_.runtime().mailbox).lacks_clock)
        throw Error(
            "it has given up the time-stamp counter, as seccomp's strict mode does, so no call can be timed");
    check_heirs();
}

void Instance::wake(Time now) try {
    --services_.wakes_left;
    const KernelFacts facts = kernel_facts(process_.image->address_space().thread());
    if (facts.locks_memory)
        throw Error("it locks its memory, which would pin all of Halo's arena");
    // With no earlier request under way, its mappings show all that other arenas have taken.
    invitation_.emplace(memory_, services_, process_.pid, facts.own_pid, bias_ + catalog_.runtime().mailbox);
    process_.image->refresh();
    if (stale())
        throw OutOfReach();
    const Layout layout = lay_out(catalog_.room().moved_by(bias_), process_.image->address_space(), memory_);

    woken_ = next_poll_ = now;
    std::ignore = exposure();
    perf_symbols_.emplace(perf_directory(services_), program_.uid());
    arena_.emplace(memory_, bias_, layout, invitation_->token(), perf_symbols_->arena_name().c_str());
    arena_->add_debugger(catalog_.runtime());
    invitation_->send(layout, {bias_ + catalog_.gates().start, bias_ + catalog_.gates().end},
                      services_.sockets[requests_++ % services_.sockets.size()]);
} catch (const Error&) {
    invitation_.reset();
    throw;
}

void Instance::stop_waking() {
    for (const FunctionRecord* function : std::exchange(waking_through_, {}))
        gates_.set_waking(*function, false);
}

void Instance::withdraw() {
    invitation_.reset();
    arena_.reset();
    stop_waking();
}

Invitation::Progress Instance::follow_invitation() try {
    return invitation_->progress();
} catch (const Error&) {
    withdraw();
    throw;
}

void Instance::attach(Time now, std::span<const FunctionRecord* const> through) {
    const bool idle = !process_.hot() && now > process_.active + idle_after;
    const bool may_ask =
        !idle && now >= next_request_ && services_.wakes_left != 0 && services_.knocks.has_room();
    if (attached_ || (invitation_ ? !invitation_->is_admitted() && now < next_poll_ : !may_ask))
        return;
    if (!invitation_)
        wake(now);
    next_poll_ = now + std::min<Seconds>((now - woken_) / 2, first_request_life / 2);
    const Invitation::Progress progress = follow_invitation();
    if (progress == Invitation::Progress::Underway)
        return;
    if (progress == Invitation::Progress::Standing) {
        const Seconds life = first_request_life * (1 << std::min(unanswered_, growing_requests));
        if (now > woken_ + life) {
            if (++unanswered_ > growing_requests)
                next_request_ =
                    now + std::min(life * (unanswered_ - growing_requests), longest_wait_to_request);
            return withdraw();
        }
        for (const FunctionRecord* function : through) {
            if (std::ranges::find(waking_through_, function) == waking_through_.end()) {
                gates_.set_waking(*function, true);
                waking_through_.push_back(function);
            }
        }
        return;
    }

    stop_waking();
    inherited_.clear();
    arena_->activate();
    attached_ = true;
    process_.reason.clear();
    // At an exec, the process may have been woken before it had loaded its libraries.
    process_.image->refresh();
    explainer_ = std::make_shared<ProcessImage::GeneratedCode>(std::bind_front(&Instance::explain, this));
    process_.image->explain_with(explainer_);
    log::debug("process {} attached", process_.pid);
}

std::optional<Regions> Instance::admit(std::string_view token) {
    if (!invitation_ || !invitation_->admit(token))
        return std::nullopt;
    woken_ = Clock::now();
    return arena_->release_descriptors();
}

void Instance::close_gates(const std::function<bool(const FunctionRecord&)>& keep) {
    waking_through_.clear();
    std::erase_if(inherited_, [&](const FunctionRecord* each) { return keep && !keep(*each); });
    gates_.close_all(catalog_.records(), keep);
}

void Instance::route(const FunctionRecord& function, std::uint64_t target) {
    if (target != 0 && invitation_->progress() != Invitation::Progress::Attached)
        throw Error("it is no longer attached");
    inherited_.erase(&function);
    std::erase(waking_through_, &function);
    gates_.route(function, target);
}

bool Instance::inherits(const FunctionRecord& function) {
    if (!attached_ && gates_.is_diverted(function))
        inherited_.insert(&function);
    return inherited_.contains(&function);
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

/// A child sees all that goes into the arena and the ring that it inherited: run-time values, and timings.
void Instance::check_heirs() {
    shared_with_stranger_ |= std::ranges::any_of(exposure().heirs, [&](pid_t heir) {
        return user_of(heir).value_or(program_.uid()) != program_.uid();
    });
    if (!shared_with_stranger_)
        return;
    process_.next_look = {};
    throw Error("a child of it has changed its user, so it will get an arena that they do not share");
}

const Placement& Instance::place(unsigned section, const std::string& name, const Image& image,
                                 Arena::Use use) {
    if (const Placement* placed = placement(section, name))
        return *placed;
    check_user();
    check_heirs();
    const Placement placed = arena_->place(image, section, use);
    perf_symbols_->add(placed.start - arena_->layout().arena.start, image.debug.symbols);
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

} // namespace halo
