#include "engine/programs.hpp"

#include "admit/admission.hpp"

#include <algorithm>

namespace halo {
namespace {

constexpr Seconds kept_for = 10min;
constexpr std::size_t most_idle = 64;

} // namespace

Programs::Programs(Store& store, Invitations& invitations, Arrivals& arrivals, Program::MakeParts make_parts)
    : store_(store), invitations_(invitations), arrivals_(arrivals), make_parts_(std::move(make_parts)) {
    expect_stored();
}

void Programs::expect_stored() {
    for (const std::string& exe : store_.paths())
        arrivals_.expect(exe);
}

Program& Programs::program_for(const Module& module, const Process& process, const std::string& terms,
                               Time now) {
    const std::string key = program_key(*module.file, terms);
    if (!programs_.contains(key)) {
        programs_.emplace(
            key, std::make_unique<Program>(key, module, process, store_.sections(key), make_parts_, now));
        arrivals_.expect(process.facts.exe);
    }
    return *programs_.at(key);
}

void Programs::join(Process& process, Time now) {
    std::vector<Member>& members = members_[process.pid];
    std::erase_if(members, [](const Member& member) { return member.instance->stale(); });
    if (members.empty())
        process.terms.clear();
    const std::string terms = terms_of(process.facts, process.grant->settings);
    // A copy, since making an instance refreshes the image.
    for (const Module& module : std::vector(process.image->modules())) {
        if (!Catalog::built_with_halo(*module.file) || std::ranges::any_of(members, [&](const Member& each) {
                return each.instance->bias() == module.bias;
            }))
            continue;
        Program& program = program_for(module, process, terms, now);
        Workload& workload = program.workload();
        workload.catalog().offer(module.file);
        const Instance::Owner owner{workload.catalog(), workload.key(),
                                    std::bind_front(&Workload::is_root, &workload)};
        members.push_back({&program, std::make_shared<Instance>(process, module, owner, invitations_)});
        process.terms = terms;
        program.follow(process.grant->settings, now);
        program.add(members.back().instance, now);
    }
    for (const auto& [program, instance] : members) {
        program->follow(process.grant->settings, now);
        program->workload().redeploy(instance);
    }
}

void Programs::leave(Process& process, std::string_view cause, Time now) {
    for (const Member& member : members_of(process.pid)) {
        // An experiment that ends puts the winner back, so the gates are closed after that.
        member.program->remove(*member.instance, cause);
        member.instance->attempt(now, [&] { member.instance->close_gates(); });
    }
    members_.erase(process.pid);
    process.terms.clear();
}

void Programs::ended(pid_t pid, Time now) {
    for (const Member& member : members_of(pid))
        member.program->take_last_pairs(now);
    members_.erase(pid);
}

std::span<const Programs::Member> Programs::members_of(pid_t pid) const {
    const auto found = members_.find(pid);
    return found == members_.end() ? std::span<const Member>() : found->second;
}

Regions Programs::admit(std::string_view token) {
    for (const auto& [pid, members] : members_)
        for (const auto& [program, instance] : members)
            if (std::optional<Regions> regions = instance->admit(token)) {
                program->workload().hurry();
                return std::move(*regions);
            }
    throw Error("halod has not asked this process to attach");
}

std::vector<Program*> Programs::all() const {
    std::vector<Program*> all;
    all.reserve(programs_.size());
    for (const auto& [key, program] : programs_)
        all.push_back(program.get());
    return all;
}

Section* Programs::find_section(const std::string& id) const {
    for (const auto& [key, program] : programs_)
        for (const auto& section : program->sections())
            if (section->report().id() == id)
                return section.get();
    return nullptr;
}

HotSet* Programs::find_hot_set(const std::string& id) const {
    for (const auto& [key, program] : programs_)
        if (program->hot_set()->exists() && program->hot_set()->report().id() == id)
            return program->hot_set().get();
    return nullptr;
}

std::optional<Programs::Winner> Programs::find_winner(const std::string& id) const {
    const auto winner_of = [&](auto& part) {
        const SectionKey& key = part.report().names().key;
        return Winner{&programs_.at(key.program)->workload(), key.root, part.stored_winner()};
    };
    if (Section* section = find_section(id))
        return winner_of(*section);
    HotSet* hot_set = find_hot_set(id);
    return hot_set ? std::optional(winner_of(*hot_set)) : std::nullopt;
}

bool Programs::knows(const std::string& exe) const {
    return store_.knows_path(exe) || std::ranges::any_of(programs_, [&](const auto& entry) {
               return entry.second->workload().exe() == exe;
           });
}

void Programs::drop(const std::string& key) {
    if (const auto found = programs_.find(key);
        found != programs_.end() && !found->second->workload().has_instances())
        programs_.erase(found);
}

void Programs::drop_old(Time now) {
    std::multimap<Time, std::string, std::greater<>> unused;
    for (const auto& [key, program] : programs_)
        if (!program->workload().has_instances())
            unused.emplace(program->workload().last_seen(), key);
    for (std::size_t count = 0; const auto& [seen, key] : unused)
        if (++count > most_idle || now > seen + kept_for)
            programs_.extract(key).mapped()->settle(now);
}

void Programs::forget(const std::string& exe) {
    store_.forget(exe);
    std::erase_if(programs_, [&](const auto& entry) { return entry.second->workload().exe() == exe; });
}

} // namespace halo
