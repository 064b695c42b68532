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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fixup, position, relative, base, addend, slot)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, kind, function, file, line, subject, values, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo::Symbol, name, start, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo::Origin, function, start, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo::Dwarf, section, bytes, addresses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DebugInfo, symbols, origins, dwarf, frames_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Image, bytes, entry, frames, counters_size, fixups, assumed, notes, debug)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LiveProfile, members, bias, counters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SectionShape, functions, instructions, hot_loops, stable_values,
                                   loop_share, nest_share, float_math, float_reduction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traits, dna, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SectionFacts, root, chunk, block_calls, call_seconds, sampled,
                                                profile, shape, slots, empty_slots, traits, likely_gain,
                                                openings, build, keeps_secrets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, kind, section, may_grow, configuration, float_mode, specialize,
                                   exclude, apart)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobResult, error, image, members, shape, traits)

namespace {

/// The parser recurses and turns one byte into dozens, and a worker's output is untrusted. In CBOR, strings
/// could nest too, unseen.
class LimitedParser : public nlohmann::detail::json_sax_dom_parser<nlohmann::json> {
public:
    using json_sax_dom_parser::json_sax_dom_parser;

    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser is a template on its handler.
    bool start_object(std::size_t size) { return enter(size) && json_sax_dom_parser::start_object(size); }
    bool start_array(std::size_t size) { return enter(size) && json_sax_dom_parser::start_array(size); }
    bool end_object() { return leave() && json_sax_dom_parser::end_object(); }
    bool end_array() { return leave() && json_sax_dom_parser::end_array(); }
    /// Shares and seconds are the only fractions. The library casts one to whatever integer a field has.
    bool number_float(double value, const std::string& text) {
        return json_sax_dom_parser::number_float(value >= 0 ? std::min(value, 255.0) : 0, text);
    }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)

private:
    bool enter(std::size_t size) {
        values_ += size;
        return ++depth_ < 16 && values_ <= 1'000'000;
    }
    bool leave() { return depth_-- > 0; }

    int depth_ = 0;
    std::size_t values_ = 0;
};

void hold_to_limits(std::vector<Note>& notes) {
    const auto cut = [](auto& sequence, std::size_t most) {
        sequence.resize(std::min(sequence.size(), most));
        sequence.shrink_to_fit();
    };
    std::erase_if(notes, [](const Note& note) { return note.kind > Note::Kind::Lockstep; });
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
    nlohmann::json::to_msgpack(message, bytes);
    return bytes;
}

template <typename Message>
Message decode(std::string_view bytes) {
    try {
        nlohmann::json parsed;
        LimitedParser parser(parsed);
        if (!nlohmann::json::sax_parse(bytes, &parser, nlohmann::json::input_format_t::msgpack))
            throw Error("malformed message: nested too deeply, or over the limit of a million values");
        auto message = parsed.get<Message>();
        if constexpr (std::is_same_v<Message, Image>)
            hold_to_limits(message.notes);
        else if constexpr (std::is_same_v<Message, JobResult>)
            if (message.image)
                hold_to_limits(message.image->notes);
        return message;
    } catch (const nlohmann::json::exception& error) {
        throw Error("malformed message: {}", error.what());
    }
}

template std::string encode(const Job&);
template std::string encode(const JobResult&);
template std::string encode(const Image&);
template std::string encode(const SectionFacts&);
template Job decode(std::string_view);
template JobResult decode(std::string_view);
template Image decode(std::string_view);
template SectionFacts decode(std::string_view);

} // namespace halo
