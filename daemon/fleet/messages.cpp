#include "fleet/messages.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>

namespace halo::fleet {
namespace {

// Parsing and destroying do not recurse, but copying and comparing do, so what was parsed is only looked
// into.
using Json = nlohmann::json;

constexpr std::size_t trouble_limit = 400;

/// The library would cast any number to an int.
int whole(const Json& value, double least, double most) {
    if (!value.is_number_integer() || value.get<double>() < least || value.get<double>() > most)
        throw Error("a number is out of range");
    return value.get<int>();
}

bool is_plain(const std::string& name) {
    return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) || c == '_' || c == '.' || c == '-';
    });
}

Configuration read_configuration(const Json& knobs) {
    Configuration configuration;
    for (const auto& [name, value] : knobs.get_ref<const Json::object_t&>())
        configuration.emplace(name, whole(value, INT_MIN, INT_MAX));
    return configuration;
}

Json write_findings(const std::vector<Finding>& findings) {
    Json list = Json::array();
    for (const Finding& finding : findings)
        list.push_back(Json::array({finding.configuration, finding.speedup}));
    return list;
}

std::vector<Finding> read_findings(const Json& list) {
    if (list.size() > Advice::most_findings)
        throw Error("there are too many findings");
    std::vector<Finding> findings;
    for (const Json& pair : list.get_ref<const Json::array_t&>())
        if (!is_sound(findings.emplace_back(read_configuration(pair.at(0)), pair.at(1).get<double>())))
            throw Error("a finding makes no sense");
    return findings;
}

/// Each is a subject, whether it is a pin, and a configuration.
Json write_rulings(const RulingMap& rulings) {
    Json list = Json::array();
    for (const auto& [subject, ruling] : rulings) {
        if (ruling.pinned)
            list.push_back(Json::array({subject, true, *ruling.pinned}));
        for (const Configuration& banned : ruling.banned)
            list.push_back(Json::array({subject, false, banned}));
    }
    return list;
}

RulingMap read_rulings(const Json& list) {
    if (list.size() > most_rulings)
        throw Error("there are too many pins and bans");
    RulingMap rulings;
    for (const Json& each : list.get_ref<const Json::array_t&>()) {
        const Decree decree{each.at(1).get<bool>() ? Decree::Kind::Pin : Decree::Kind::Ban,
                            read_configuration(each.at(2))};
        if (!is_sound({decree.configuration, 1}))
            throw Error("a configuration makes no sense");
        rulings[each.at(0).get<std::string>()].apply(decree);
    }
    return rulings;
}

} // namespace

std::string encode(const Request& request) {
    return Json{{"url", request.url},
                {"host", request.host},
                {"subject", request.subject},
                {"searching", request.searching},
                {"findings", write_findings(request.findings)},
                {"decree", request.decree ? Json::array({request.decree->kind, request.decree->configuration})
                                          : Json()}}
        .dump();
}

std::string encode(const Reply& reply) {
    return Json{{"trouble", printable(reply.trouble.substr(0, trouble_limit))},
                {"findings", write_findings(reply.advice.findings)},
                {"hosts", reply.advice.hosts},
                {"place", reply.advice.place},
                {"ignored", reply.ignored},
                {"rulings", write_rulings(reply.rulings)}}
        .dump();
}

Request decode_request(std::string_view packet) {
    const Json json = Json::parse(packet);
    const Json& decree = json.at("decree");
    return {json.at("url"),
            json.at("host"),
            json.at("subject"),
            json.at("searching"),
            read_findings(json.at("findings")),
            decree.is_null() ? std::nullopt
                             : std::optional(Decree{decree.at(0), read_configuration(decree.at(1))})};
}

Reply decode_reply(std::string_view packet) try {
    const Json json = Json::parse(packet);
    const unsigned hosts = whole(json.at("hosts"), 1, Advice::most_hosts);
    const unsigned place = whole(json.at("place"), 0, hosts - 1);
    return {printable(json.at("trouble").get<std::string>().substr(0, trouble_limit)),
            {read_findings(json.at("findings")), hosts, place},
            static_cast<unsigned>(whole(json.at("ignored"), 0, Advice::most_findings)),
            read_rulings(json.at("rulings"))};
} catch (const std::exception&) {
    throw Error("halo-fleet gave an answer that makes no sense; reinstall Halo if this lasts");
}

bool is_sound(const Finding& finding) {
    return finding.speedup >= 0 && finding.speedup <= greatest_speedup &&
           std::ranges::all_of(finding.configuration, is_plain, &Configuration::value_type::first) &&
           text_of(finding.configuration).size() <= configuration_limit;
}

std::string text_of(const Configuration& configuration) {
    return Json(configuration).dump();
}

std::optional<Configuration> configuration_from(std::string_view text) try {
    Configuration configuration = read_configuration(Json::parse(text));
    return text_of(configuration) == text ? std::optional(std::move(configuration)) : std::nullopt;
} catch (const std::exception&) {
    return std::nullopt;
}

} // namespace halo::fleet
