#include "bus/status_json.hpp"

#include "base/error.hpp"

#include <nlohmann/json.hpp>

namespace halo::bus {
namespace {

using Json = nlohmann::json;

constexpr int version = 1;
/// A program or a worker decides how long some strings are.
constexpr std::size_t longest_string = 4096;

// Each of these lists a type's fields once, for both directions.

void daemon_fields(auto& status, auto field) {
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
}

void process_fields(auto& process, auto field) {
    field("pid", process.pid);
    field("uid", process.uid);
    field("exe", process.exe);
    field("cpu_percent", process.cpu_percent);
    field("state", process.state);
    field("reason", process.reason);
    field("policy", process.policy);
    field("unit", process.unit);
}

void section_fields(auto& section, auto field) {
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
}

void quarantine_fields(auto& quarantine, auto field) {
    field("uid", quarantine.uid);
    field("exe", quarantine.exe);
    field("section", quarantine.section);
    field("root", quarantine.root);
    field("configuration", quarantine.configuration);
    field("signal", quarantine.signal);
    field("time", quarantine.time);
}

struct Write {
    Json& object;

    void operator()(const char* name, const auto& value) const { object[name] = value; }
    void operator()(const char* name, const std::string& value) const {
        object[name] = value.substr(0, longest_string);
    }
    void operator()(const char* name, const std::optional<std::string>& value) const {
        object[name] = value ? Json(value->substr(0, longest_string)) : Json();
    }
};

struct Read {
    const Json& object;

    /// Null is also how a number that is not finite was written; its field keeps the default.
    void operator()(const char* name, auto& value) const {
        if (!object.at(name).is_null())
            object.at(name).get_to(value);
    }
    void operator()(const char* name, std::optional<std::string>& value) const {
        if (!object.at(name).is_null())
            value = object.at(name).get<std::string>();
    }
};

} // namespace

std::string status_to_json(const Status& status) {
    Json json{{"version", version},
              {"processes", Json::array()},
              {"sections", Json::array()},
              {"ended", Json::array()},
              {"quarantined", Json::array()}};
    daemon_fields(status, Write{json["daemon"]});
    for (const ProcessStatus& process : status.processes)
        process_fields(process, Write{json["processes"].emplace_back()});
    for (const ProcessStatus& process : status.ended)
        process_fields(process, Write{json["ended"].emplace_back()});
    for (const SectionStatus& section : status.sections)
        section_fields(section, Write{json["sections"].emplace_back()});
    for (const Quarantine& quarantine : status.quarantined)
        quarantine_fields(quarantine, Write{json["quarantined"].emplace_back()});
    return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Status status_from_json(std::string_view text) {
    try {
        const Json json = Json::parse(text);
        if (json.at("version") != version)
            throw Error("halod is of another version than haloctl; restart it");
        Status status;
        daemon_fields(status, Read{json.at("daemon")});
        for (const Json& process : json.at("ended"))
            process_fields(status.ended.emplace_back(), Read{process});
        for (const Json& process : json.at("processes"))
            process_fields(status.processes.emplace_back(), Read{process});
        for (const Json& section : json.at("sections"))
            section_fields(status.sections.emplace_back(), Read{section});
        for (const Json& quarantine : json.at("quarantined"))
            quarantine_fields(status.quarantined.emplace_back(), Read{quarantine});
        return status;
    } catch (const Json::exception& error) {
        throw Error("cannot read halod's status ({}); restart it if Halo was upgraded", error.what());
    }
}

} // namespace halo::bus
