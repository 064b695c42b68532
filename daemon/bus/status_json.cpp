#include "bus/status_json.hpp"

#include "base/error.hpp"

#include <nlohmann/json.hpp>

namespace halo::bus {
namespace {

using Json = nlohmann::json;

constexpr int version = 1;
/// A program or a worker decides how long some strings are.
constexpr std::size_t longest_string = 4096;

template <typename Value, typename Type>
concept Is = std::same_as<std::remove_const_t<Value>, Type>;

// Each of these lists a type's fields once, for both directions.

/// The fields of a Status that are the daemon's own.
template <typename Whole>
struct Daemon {
    Whole& status;
};

template <typename Whole>
void fields(Daemon<Whole> daemon, auto field) {
    Whole& status = daemon.status;
    field("pid", status.pid);
    field("paused", status.paused);
    field("reverted", status.reverted);
    field("partial", status.partial);
    field("started", status.started);
    field("budget_cpu", status.budget_cpu);
    field("budget_memory", status.budget_memory);
    field("memory", status.memory);
    field("cpu_percent", status.cpu_percent);
    field("backing_off", status.backing_off);
    field("policies", status.policies);
    field("config_errors", status.config_errors);
    field("store_trouble", status.store_trouble);
    field("cpu_seconds", status.cpu_seconds);
    field("saved_seconds", status.saved_seconds);
    field("lost_seconds", status.lost_seconds);
    field("compiler_crashes", status.compiler_crashes);
    field("fleet", status.fleet);
}

void fields(Is<FleetStatus> auto& fleet, auto field) {
    field("server", fleet.server);
    field("trouble", fleet.trouble);
    field("queued", fleet.queued);
    field("dropped", fleet.dropped);
    field("key", fleet.key);
    field("jobs_served", fleet.jobs_served);
    field("jobs_sent", fleet.jobs_sent);
    field("job_trouble", fleet.job_trouble);
}

void fields(Is<ProcessStatus> auto& process, auto field) {
    field("pid", process.pid);
    field("uid", process.uid);
    field("exe", process.exe);
    field("cpu_percent", process.cpu_percent);
    field("state", process.state);
    field("speedup", process.speedup);
    field("reason", process.reason);
    field("policy", process.policy);
    field("unit", process.unit);
    field("container", process.container);
    field("container_image", process.container_image);
}

void fields(Is<TrialStatus> auto& trial, auto field) {
    field("purpose", trial.purpose);
    field("challenger", trial.challenger);
    field("pairs", trial.pairs);
    field("ratio", trial.ratio);
}

void fields(Is<SectionStatus> auto& section, auto field) {
    field("id", section.id);
    field("uid", section.uid);
    field("exe", section.exe);
    field("container_image", section.container_image);
    field("root", section.root);
    field("state", section.state);
    field("reason", section.reason);
    field("speedup", section.speedup);
    field("trials", section.trials);
    field("cpu_percent", section.cpu_percent);
    field("functions", section.functions);
    field("image", section.is_image);
    field("libraries", section.libraries);
    field("configuration", section.configuration);
    field("race", section.trial);
    field("new_code_seconds", section.new_code_seconds);
    field("stalled", section.stalled);
    field("pinned", section.pinned);
    field("banned", section.banned);
}

void fields(Is<ProgramGain> auto& gain, auto field) {
    field("id", gain.id);
    field("uid", gain.uid);
    field("exe", gain.exe);
    field("container_image", gain.container_image);
    field("cpu_percent", gain.cpu_percent);
    field("speedup", gain.speedup);
    field("low", gain.low);
    field("high", gain.high);
    field("spent_seconds", gain.spent_seconds);
    field("saved_seconds", gain.saved_seconds);
    field("activity", gain.activity);
    field("payback_seconds", gain.payback_seconds);
}

void fields(Is<Quarantine> auto& quarantine, auto field) {
    field("uid", quarantine.uid);
    field("exe", quarantine.exe);
    field("section", quarantine.section);
    field("root", quarantine.root);
    field("configuration", quarantine.configuration);
    field("signal", quarantine.signal);
    field("time", quarantine.time);
}

void fields(Is<Status> auto& status, auto field) {
    Daemon<std::remove_reference_t<decltype(status)>> daemon{status};
    field("daemon", daemon);
    field("gains", status.gains);
    field("processes", status.processes);
    field("sections", status.sections);
    field("ended", status.ended);
    field("quarantined", status.quarantined);
}

void fields(Is<TrialRecord> auto& trial, auto field) {
    field("time", trial.time);
    fields(trial.race, field);
    field("outcome", trial.outcome);
    field("low", trial.low);
    field("high", trial.high);
    field("speedup", trial.speedup);
}

void fields(Is<Note> auto& note, auto field) {
    field("kind", note.kind);
    field("function", note.function);
    field("file", note.file);
    field("line", note.line);
    field("subject", note.subject);
    field("values", note.values);
    field("share", note.share);
}

void fields(Is<Effect> auto& effect, auto field) {
    field("knob", effect.knob);
    field("value", effect.value);
    field("instead", effect.instead);
    field("state", effect.state);
    field("gain", effect.gain);
    field("low", effect.low);
    field("high", effect.high);
}

void fields(Is<SectionStory> auto& story, auto field) {
    field("section", story.section);
    field("low", story.low);
    field("high", story.high);
    field("trials", story.trials);
    field("notes", story.notes);
    field("effects", story.effects);
    field("withheld", story.withheld);
}

void fields(Is<Flame> auto& flame, auto field) {
    field("parent", flame.parent);
    field("name", flame.name);
    field("reach", flame.reach);
    field("seconds", flame.seconds);
}

void fields(Is<ProgramTime> auto& program, auto field) {
    field("uid", program.uid);
    field("exe", program.exe);
    field("processes", program.processes);
    for (std::size_t reach = 0; reach < reach_names.size(); ++reach)
        field(reach_names[reach], program.seconds[reach]);
    field("flames", program.flames);
}

void fields(Is<SectionTrials> auto& timeline, auto field) {
    field("id", timeline.id);
    field("trials", timeline.trials);
}

void fields(Is<LedgerEntry> auto& entry, auto field) {
    field("time", entry.time);
    field("saved_seconds", entry.saved_seconds);
    field("cpu_seconds", entry.cpu_seconds);
    field("lost_seconds", entry.lost_seconds);
}

void fields(Is<Report> auto& report, auto field) {
    fields(report.status, field);
    field("window", report.window);
    field("programs", report.programs);
    field("timelines", report.timelines);
    field("ledger", report.ledger);
}

constexpr auto names_of(Reach /*any*/) {
    return reach_names;
}

constexpr auto names_of(Note::Kind /*any*/) {
    constexpr std::array names{"function", "constant",     "inlined", "promoted",    "vectorised",
                               "unrolled", "interchanged", "tiled",   "rescheduled", "hoisted",
                               "jammed",   "lockstep",     "threaded"};
    static_assert(names.size() == static_cast<std::size_t>(Note::Kind::Threaded) + 1);
    return names;
}

template <typename Value>
Json write(const Value& value) {
    Json json;
    if constexpr (std::is_arithmetic_v<Value>) {
        json = value;
    } else if constexpr (std::is_enum_v<Value>) {
        json = names_of(value).at(static_cast<std::size_t>(value));
    } else if constexpr (Is<Value, std::string>) {
        json = value.substr(0, longest_string);
    } else if constexpr (requires { value.has_value(); }) {
        json = value ? write(*value) : Json();
    } else if constexpr (std::ranges::range<Value>) {
        json = Json::array();
        for (const auto& each : value)
            json.push_back(write(each));
    } else {
        fields(value, [&](const char* name, const auto& member) { json[name] = write(member); });
    }
    return json;
}

template <typename Enum>
Enum named(const std::string& name) {
    constexpr auto names = names_of(Enum());
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        throw Error("halod's answer has the unknown word \"{}\"; restart it if Halo was upgraded", name);
    return static_cast<Enum>(found - names.begin());
}

template <typename Value>
void read(const Json& json, Value& value) {
    // Null is also how a number that is not finite was written; its field keeps the default.
    if (json.is_null())
        return;
    if constexpr (std::is_arithmetic_v<Value> || Is<Value, std::string>)
        json.get_to(value);
    else if constexpr (std::is_enum_v<Value>)
        value = named<Value>(json.get<std::string>());
    else if constexpr (requires { value.has_value(); })
        read(json, value.emplace());
    else if constexpr (std::ranges::range<Value>)
        for (const Json& each : json)
            read(each, value.emplace_back());
    else
        fields(value, [&](const char* name, auto& member) { read(json.at(name), member); });
}

std::string dump(const auto& value) {
    Json json = write(value);
    json["version"] = version;
    return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

template <typename Value>
Value parse(std::string_view text) try {
    const Json json = Json::parse(text);
    if (json.at("version") != version)
        throw Error("halod is of another version than haloctl; restart it");
    Value value;
    read(json, value);
    return value;
} catch (const Json::exception& error) {
    throw Error("cannot read halod's answer ({}); restart it if Halo was upgraded", error.what());
}

} // namespace

std::string status_to_json(const Status& status) {
    return dump(status);
}

std::string story_to_json(const SectionStory& story) {
    return dump(story);
}

std::string report_to_json(const Report& report) {
    return dump(report);
}

SectionStory story_from_json(std::string_view text) {
    return parse<SectionStory>(text);
}

Report report_from_json(std::string_view text) {
    return parse<Report>(text);
}

Status status_from_json(std::string_view text) {
    return parse<Status>(text);
}

} // namespace halo::bus
