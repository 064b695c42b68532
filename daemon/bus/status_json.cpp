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
    field("partial", status.partial);
    field("started", status.started);
    field("budget_cpu", status.budget_cpu);
    field("budget_memory", status.budget_memory);
    field("memory", status.memory);
    field("cpu_percent", status.cpu_percent);
    field("backing_off", status.backing_off);
    field("policies", status.policies);
    field("config_errors", status.config_errors);
    field("cpu_seconds", status.cpu_seconds);
    field("saved_seconds", status.saved_seconds);
    field("lost_seconds", status.lost_seconds);
    field("fleet", status.fleet);
}

void fields(Is<FleetStatus> auto& fleet, auto field) {
    field("server", fleet.server);
    field("trouble", fleet.trouble);
    field("queued", fleet.queued);
    field("dropped", fleet.dropped);
}

void fields(Is<ProcessStatus> auto& process, auto field) {
    field("pid", process.pid);
    field("uid", process.uid);
    field("exe", process.exe);
    field("cpu_percent", process.cpu_percent);
    field("state", process.state);
    field("reason", process.reason);
    field("policy", process.policy);
    field("unit", process.unit);
}

void fields(Is<RaceStatus> auto& race, auto field) {
    field("purpose", race.purpose);
    field("challenger", race.challenger);
    field("pairs", race.pairs);
    field("ratio", race.ratio);
}

void fields(Is<SectionStatus> auto& section, auto field) {
    field("id", section.id);
    field("uid", section.uid);
    field("exe", section.exe);
    field("root", section.root);
    field("state", section.state);
    field("reason", section.reason);
    field("speedup", section.speedup);
    field("trials", section.trials);
    field("cpu_percent", section.cpu_percent);
    field("functions", section.functions);
    field("configuration", section.configuration);
    field("race", section.race);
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
    field("processes", status.processes);
    field("sections", status.sections);
    field("ended", status.ended);
    field("quarantined", status.quarantined);
}

template <typename Value>
Json write(const Value& value) {
    Json json;
    if constexpr (std::is_arithmetic_v<Value>) {
        json = value;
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

template <typename Value>
void read(const Json& json, Value& value) {
    // Null is also how a number that is not finite was written; its field keeps the default.
    if (json.is_null())
        return;
    if constexpr (std::is_arithmetic_v<Value> || Is<Value, std::string>)
        json.get_to(value);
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

Status status_from_json(std::string_view text) {
    return parse<Status>(text);
}

} // namespace halo::bus
