#include "store/encoding.hpp"

#include "store/database.hpp"

#include <nlohmann/json.hpp>

namespace nlohmann {

template <typename T>
struct adl_serializer<std::optional<T>> {
    static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
    static void from_json(const json& in, std::optional<T>& value) {
        value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
    }
};

} // namespace nlohmann

namespace halo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attempt, configuration, hash, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ruling, pinned, banned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(VersionRecord, speedup, races, available, audited)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Generation, attempts, versions, favourite, rewards,
                                                fruitless_trials, fruitless_seconds, compile_seconds,
                                                race_seconds, proven_speedup, exhausted, stale, banned_code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(History, generation, generations, champion,
                                                champion_configuration, audited_speedup, audited, trials,
                                                typical_compile_seconds, ruling)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traits, dna, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, configuration, speedup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Precedent, traits, findings)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Quarantine, uid, exe, section, root, configuration, signal, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredQuarantine, quarantine, digests)

namespace {

// CBOR, because JSON text would refuse a compiler's message that is not UTF-8.
std::string to_cbor(const nlohmann::json& value) {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    return bytes;
}

template <typename Value>
Value from_cbor(std::string_view bytes, std::string_view what) {
    try {
        return nlohmann::json::from_cbor(bytes).get<Value>();
    } catch (const nlohmann::json::exception& error) {
        throw Damage("{} is unreadable: {}", what, error.what());
    }
}

} // namespace

std::string encode_history(const History& history) {
    return to_cbor(history);
}

History decode_history(std::string_view bytes) {
    return from_cbor<History>(bytes, "a section's history");
}

std::string encode_precedent(const Precedent& precedent) {
    return to_cbor(precedent);
}

Precedent decode_precedent(std::string_view bytes) {
    return from_cbor<Precedent>(bytes, "a precedent");
}

std::string encode_rulings(const std::array<RulingMap, 2>& rulings) {
    return to_cbor(rulings);
}

std::array<RulingMap, 2> decode_rulings(std::string_view bytes) {
    return from_cbor<std::array<RulingMap, 2>>(bytes, "the list of pins and bans");
}

std::string encode_quarantine(const StoredQuarantine& stored) {
    return to_cbor(stored);
}

StoredQuarantine decode_quarantine(std::string_view bytes) {
    return from_cbor<StoredQuarantine>(bytes, "a quarantine");
}

std::string encode_quarantines(const std::vector<StoredQuarantine>& all) {
    return to_cbor(all);
}

std::vector<StoredQuarantine> decode_quarantines(std::string_view bytes) {
    return from_cbor<std::vector<StoredQuarantine>>(bytes, "the list of quarantines");
}

} // namespace halo
