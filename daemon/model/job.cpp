#include "model/job.hpp"

#include "base/error.hpp"

#include <nlohmann/json.hpp>

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
    static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
    static void from_json(const json& in, std::optional<T>& value) {
        value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
    }
};

namespace halo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Fixup, position, relative, base, addend, slot, field)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Library, digest, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, kind, function, file, line, subject, values, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo::Symbol, name, start, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo::Origin, function, start, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo::Dwarf, section, bytes, addresses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo, symbols, origins, dwarf, frames_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, way, function, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CountedFunction, entry, instructions, first_word, weights, calls,
                                   pointer_calls, values, floats, can_have_door, can_be_inlined)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, bytes, entry, frames, counters_size, pools_counters, shares_loops,
                                   fixups, entries, assumed, libraries, notes, debug, counted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ShardFunction, entry, chunk, counters, direct, inner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Shard, members, imports, alone, code, line_profile)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Door, function, chunk, floats, marker)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImagePlan, counts, shards, doors, doors_code, block_counts, work, valued,
                                   declined, hottest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LiveProfile, members, bias, counters, likeness)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Processor, name, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SectionShape, functions, instructions, hot_loops, stable_values,
                                   loop_share, nest_share, float_math, float_reduction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traits, dna, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SectionFacts, root, chunk, block_calls, call_seconds, sampled,
                                                profile, shape, slots, empty_slots, libraries, traits,
                                                likely_gain, openings, build, keeps_secrets, lasts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HotSetFacts, build, kernels, linkage, next, winner, speedup,
                                                functions, trials, fruitless)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, kind, section, may_grow, configuration, float_mode, specialize,
                                   threads, exclude, apart, plan, processor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobResult, error, image, members, shape, traits, declined, line_profile,
                                   likeness, processor)

namespace {

using Json = nlohmann::json;

/// The parser recurses and turns one byte into dozens, and a worker's output is untrusted. In CBOR, strings
/// could nest too, unseen.
class LimitedParser final : public Json::json_sax_t {
public:
    explicit LimitedParser(Json& result) : next_(&result) {}

    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(std::int64_t value) override { return add(value); }
    bool number_unsigned(std::uint64_t value) override { return add(value); }
    /// Shares and seconds are the only fractions. The library casts one to whatever integer a field has.
    bool number_float(double value, const std::string& /*text*/) override {
        return add(value >= 0 ? std::min(value, 255.0) : 0);
    }
    bool string(std::string& value) override { return add(std::move(value)); }
    bool binary(Json::binary_t& value) override { return add(std::move(value)); }
    bool key(std::string& name) override {
        next_ = &(*open_.back())[name];
        return true;
    }
    bool start_object(std::size_t size) override { return enter(Json::object(), size); }
    bool start_array(std::size_t size) override { return enter(Json::array(), size); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }
    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        throw Error("malformed message: {}", error.what());
    }

private:
    bool add(Json value) {
        if (!open_.empty() && open_.back()->is_array())
            next_ = &open_.back()->emplace_back();
        *next_ = std::move(value);
        return true;
    }
    bool enter(Json container, std::size_t size) {
        add(std::move(container));
        open_.push_back(next_);
        values_ += size;
        return open_.size() < 16 && values_ <= 1'000'000;
    }
    bool leave() {
        open_.pop_back();
        return true;
    }

    Json* next_;              ///< where a value goes
    std::vector<Json*> open_; ///< the containers around it, the innermost last
    std::size_t values_ = 0;
};

void hold_to_limits(std::vector<Note>& notes) {
    const auto cut = [](auto& sequence, std::size_t most) {
        sequence.resize(std::min(sequence.size(), most));
        sequence.shrink_to_fit();
    };
    std::erase_if(notes, [](const Note& note) { return note.kind > Note::Kind::Threaded; });
    cut(notes, Note::max_count);
    for (Note& note : notes) {
        for (std::string* text : {&note.function, &note.file, &note.subject})
            cut(*text, Note::max_text_size);
        cut(note.values, Note::max_values);
        note.share = std::clamp(note.share, 0.0, 1.0);
    }
}

} // namespace

template <typename Message>
std::string encode(const Message& message) {
    std::string bytes;
    Json::to_msgpack(message, bytes);
    return bytes;
}

template <typename Message>
Message decode(std::string_view bytes) {
    try {
        Json parsed;
        LimitedParser parser(parsed);
        if (!Json::sax_parse(bytes, &parser, Json::input_format_t::msgpack))
            throw Error("malformed message: nested too deeply, or over the limit of a million values");
        auto message = parsed.get<Message>();
        if constexpr (std::is_same_v<Message, Image>)
            hold_to_limits(message.notes);
        else if constexpr (std::is_same_v<Message, JobResult>)
            if (message.image)
                hold_to_limits(message.image->notes);
        return message;
    } catch (const Json::exception& error) {
        throw Error("malformed message: {}", error.what());
    }
}

template std::string encode(const Job&);
template std::string encode(const JobResult&);
template std::string encode(const Image&);
template std::string encode(const SectionFacts&);
template std::string encode(const HotSetFacts&);
template HotSetFacts decode(std::string_view);
template Job decode(std::string_view);
template JobResult decode(std::string_view);
template Image decode(std::string_view);
template SectionFacts decode(std::string_view);

} // namespace halo
