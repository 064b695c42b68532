#include "attach/instance.hpp"

#include "attach/locking.hpp"
#include "attach/reach.hpp"
#include "base/log.hpp"

#include <elf.h>

#include <algorithm>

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
/// Forks wake nobody, so the first news of one may be older than the request, and the second may be of one
/// that had passed its gate by then.
constexpr unsigned telling_news_of_forks = 3;

/// Nothing if the process has ended.
std::optional<uid_t> user_of(pid_t pid) try { return kernel_facts(pid).uid; } catch (const Error&) {
    return std::nullopt;
}

/// Whether it gained rights at its exec, as a setgid program does, yet runs as the user who started it. That
/// user's own copy of the file would share its code, and so its sampled values.
bool outranks_its_user(pid_t thread, const KernelFacts& process) {
    auto facts = auxiliary_vector(thread);
    // A container may have numbers of its own for its users.
    const std::uint64_t user = process.container ? facts[AT_EUID] : process.uid;
    return user != 0 && facts[AT_SECURE] != 0 && facts[AT_UID] == user;
}

} // namespace

Instance::Instance(Process& process, const Module& module, Owner owner, Invitations& invitations)
    : process_(process), catalog_(owner.catalog), program_(std::move(owner.key)), uid_(process.facts.uid),
      invitations_(invitations), bias_(module.bias), range_(module.range),
      memory_(reach(process.pid, *process.image, module, catalog_)), gates_(memory_, bias_),
      placed_(catalog_, bias_, std::move(owner.is_root)), renewal_(process, memory_, catalog_, bias_) {
    if (outranks_its_user(process.image->address_space().thread(), process.facts))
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
        if (dynamic_cast<const RoomUsedUp*>(&error))
            renewal_.ran_out();
        // A process that ends was not refused.
        if (!dynamic_cast<const OutOfReach*>(&error))
            process_.reason = failure_ = error.what();
        log::debug("process {}: {}", process_.pid, error.what());
        return false;
    }
}

bool Instance::stale() const try {
    return shared_with_stranger_ || renewal_.is_due() || !memory_.is_loaded() ||
           !has_mapped(*process_.image, bias_, catalog_) ||
           (attached_ && invitation_->progress() != Invitation::Progress::Attached);
} catch (const Error&) {
    return true;
}

void Instance::check_trials_allowed() {
    if (memory_.read<abi::Mailbox>(bias_ + catalog_.runtime().mailbox).lacks_clock)
        throw Error(
            "it has given up the time-stamp counter, as seccomp's strict mode does, so no call can be timed");
    check_sharers();
}

void Instance::wake(Time now) try {
    invitations_.count_one();
    lender_.reset();
    const pid_t thread = process_.image->address_space().thread();
    const KernelFacts facts = kernel_facts(thread);
    const std::optional<std::uint64_t> most_locked = most_to_lock(thread);
    // With no earlier request under way, its mappings show all that other arenas have taken.
    invitation_.emplace(memory_, invitations_, process_.pid, facts.own_pid,
                        bias_ + catalog_.runtime().mailbox);
    process_.image->refresh();
    if (stale())
        throw OutOfReach();
    const Layout layout = lay_out(catalog_.room().moved_by(bias_), process_.image->address_space(), memory_,
                                  process_.vacated, most_locked);

    woken_ = next_poll_ = now;
    std::ignore = given_code();
    perf_symbols_.emplace(invitations_.perf_directory(), uid_);
    arena_.emplace(memory_, bias_, layout, invitation_->token(), perf_symbols_->arena_name().c_str());
    arena_->add_debugger(catalog_.runtime());
    // The process would otherwise wait while the kernel makes all those pages.
    if (most_locked)
        arena_->populate();
    const auto admit_or_throw = [this](std::string_view token) {
        std::optional<Regions> regions = admit(token);
        if (!regions)
            throw Error("halod has not asked this process to attach");
        return std::move(*regions);
    };
    const std::optional<std::filesystem::path> socket = invitations_.socket_for(requests_++, facts.root);
    invitation_->send(layout, {bias_ + catalog_.gates().start, bias_ + catalog_.gates().end},
                      socket ? *socket : invitation_->listen_beside(thread, admit_or_throw));
} catch (const Error&) {
    invitation_.reset();
    throw;
}

void Instance::stop_waking() {
    if (std::exchange(wakes_anywhere_, false))
        gates_.set_all_waking(catalog_.sound_gates(), false);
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
    invite(now, !process_.hot() && now > process_.active + idle_after, [&] {
        for (const FunctionRecord* function : through) {
            if (std::ranges::find(waking_through_, function) == waking_through_.end()) {
                gates_.set_waking(*function, true);
                waking_through_.push_back(function);
            }
        }
    });
}

void Instance::attach_anywhere(Time now) {
    invite(now, !process_.hot() && !process_.is_forebear() && now > process_.active + idle_after, [&] {
        if (!std::exchange(wakes_anywhere_, true)) {
            gates_.set_all_waking(catalog_.sound_gates(), true);
            last_news_of_fork_ = now;
            news_of_forks_ = 0;
            return;
        }
        const Time earlier = last_news_of_fork_;
        for (const auto& [pid, child] : given_code().sharers)
            last_news_of_fork_ = std::max(last_news_of_fork_, child->first_seen);
        // Each child would knock in vain.
        if (last_news_of_fork_ != earlier && ++news_of_forks_ == telling_news_of_forks) {
            log::debug("process {} forks without meeting a gate", process_.pid);
            next_request_ = now + longest_wait_to_request;
            withdraw();
        }
    });
}

void Instance::invite(Time now, bool is_idle, const std::function<void()>& set_waking) {
    const bool may_ask = !is_idle && now >= next_request_ && invitations_.has_room();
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
        return set_waking();
    }

    stop_waking();
    inherited_.clear();
    arena_->activate();
    attached_ = true;
    thread_permit_ = {};
    process_.reason.clear();
    // At an exec, the process may have been woken before it had loaded its libraries.
    process_.image->refresh();
    arena_->look_at(linkage_.emplace(*process_.image));
    explainer_ =
        std::make_shared<ProcessImage::GeneratedCode>(std::bind_front(&PlacedCode::explain, &placed_));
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
    wakes_anywhere_ = false;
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

GivenCode& Instance::given_code() {
    if (!given_code_)
        given_code_ = process_.given_code.emplace_back(
            std::make_shared<GivenCode>(program_, catalog_.file().content_digest()));
    return *given_code_;
}

void Instance::check_user() {
    if (user_of(process_.image->address_space().thread()).value_or(uid_) == uid_)
        return;
    process_.next_look = {};
    throw Error("it has changed its user, and will be tuned afresh");
}

/// A child sees all that goes into the arena and the ring that it inherited: run-time values, and timings.
void Instance::check_sharers() {
    shared_with_stranger_ |= std::ranges::any_of(given_code().sharers, [&](const auto& child) {
        return user_of(child.first).value_or(uid_) != uid_ ||
               (child.second->identified && child.second->facts.realm() != process_.facts.realm());
    });
    if (!shared_with_stranger_)
        return;
    process_.next_look = {};
    throw Error("a child of it has changed its user or its container, so it will get an arena that they do "
                "not share");
}

void Instance::check_users() {
    check_user();
    check_sharers();
}

void Instance::borrow_from(const std::shared_ptr<Instance>& lender) {
    lender_ = lender;
    process_.image->explain_with(lender->explainer_);
}

std::optional<ModuleMemory> Instance::reach_heir(pid_t child) const try {
    ModuleMemory memory = memory_.in_child(child);
    return invitation_->is_inherited_by(memory) ? std::optional(std::move(memory)) : std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

void Instance::route_all(const Routes& routes) {
    if (invitation_->progress() != Invitation::Progress::Attached)
        throw Error("it is no longer attached");
    gates_.route_all(routes);
}

const std::vector<Placement>& Instance::place(std::span<const std::string> names,
                                              std::span<const Image* const> parts, Arena::Use use) {
    if (const auto known = images_.find(names.back()); known != images_.end())
        return known->second;
    check_users();
    const auto grown = std::ranges::find_if(names, [&](const auto& name) { return images_.contains(name); });
    const std::vector<Placement> earlier =
        grown == names.end() ? std::vector<Placement>() : images_.at(*grown);
    std::vector<Placement> placed = arena_->place(parts, 0, use, earlier);
    const std::uint64_t start = placed[earlier.size()].start;
    std::vector<DebugInfo::Symbol> symbols;
    for (std::size_t index = earlier.size(); index < parts.size(); ++index) {
        placed_.add({SectionRoot::hot_set}, fmt::format("{}/{}", names.back(), index), placed[index]);
        for (const DebugInfo::Symbol& symbol : parts[index]->debug.symbols)
            symbols.emplace_back(symbol).start += placed[index].start - start;
    }
    perf_symbols_->add(start - arena_->layout().arena.start, symbols);
    // Instrumented shards name no other part, so they can also serve an image that has more of them.
    if (parts.front()->pools_counters && parts.size() > 1)
        images_[names.end()[-2]] = {placed.begin(), placed.end() - 1};
    return images_[names.back()] = std::move(placed);
}

const Placement& Instance::place(SectionRoot section, const Version& version, Arena::Use use) {
    if (const Placement* placed = placement(section, version.name))
        return *placed;
    check_users();
    const Placement placed = arena_->place(*version.image, section.number, use);
    perf_symbols_->add(placed.start - arena_->layout().arena.start, version.image->debug.symbols);
    return placed_.add(section, version.name, placed);
}

const Placement& Instance::probe(const FunctionRecord& function) {
    if (!probes_.contains(function.entry))
        probes_.emplace(function.entry, arena_->place_probe(function));
    return probes_.at(function.entry);
}

} // namespace halo
