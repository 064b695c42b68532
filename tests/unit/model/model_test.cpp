#include "base/error.hpp"
#include "model/configuration_text.hpp"
#include "model/exclusion.hpp"
#include "model/job.hpp"

#include <gmock/gmock.h>

#include <random>

namespace halo {
namespace {

const std::string binary("\0\xff\xc3(", 4);
constexpr std::uint64_t largest = ~std::uint64_t{0};

JobResult sample_result() {
    return {.image = Image{.bytes = binary,
                           .entry = 1,
                           .frames = 2,
                           .counters_size = 8,
                           .fixups = {{3, true, Fixup::Base::Slot, -4, largest}},
                           .assumed = {{16, largest}}},
            .members = {5, 6}};
}

TEST(Encoding, JobSurvives) {
    const auto job = decode<Job>(encode(Job{.kind = JobKind::Optimise,
                                            .section = {.root = largest,
                                                        .call_seconds = 0.1,
                                                        .profile = {{1, 2}, 4096, binary},
                                                        .slots = {{8, 9}}},
                                            .may_grow = false,
                                            .float_mode = FloatMode::Contract,
                                            .specialize = false,
                                            .exclude = {"a*"}}));
    EXPECT_EQ(job.kind, JobKind::Optimise);
    EXPECT_EQ(job.section.root, largest);
    EXPECT_EQ(job.section.call_seconds, 0.1);
    EXPECT_EQ(job.section.profile.counters, binary);
    EXPECT_EQ(job.section.slots.at(8), 9);
    EXPECT_FALSE(job.may_grow || job.specialize);
    EXPECT_EQ(job.float_mode, FloatMode::Contract);
    EXPECT_THAT(job.exclude, testing::ElementsAre("a*"));
}

TEST(Encoding, ResultSurvives) {
    const Image image = decode<JobResult>(encode(sample_result())).image.value();
    EXPECT_EQ(image.bytes, binary);
    EXPECT_EQ(image.fixups.at(0).addend, -4);
    EXPECT_EQ(image.fixups.at(0).slot, largest);
    EXPECT_EQ(image.assumed.at(16), largest);
    EXPECT_FALSE(decode<JobResult>(encode(JobResult{.error = "no"})).image);
}

TEST(Encoding, HoldsNotesToTheirLimits) {
    JobResult result = sample_result();
    Image& sent = result.image.emplace();
    const std::string text(5000, 'x');
    sent.notes.assign(500,
                      {Note::Kind::Constant, text, text, 1, text, std::vector<std::int64_t>(50, -7), 200});
    sent.notes[0].kind = std::bit_cast<Note::Kind>(std::uint8_t{99});
    const std::vector<Note> notes = decode<JobResult>(encode(result)).image.value_or(Image()).notes;
    ASSERT_EQ(notes.size(), Note::max_count);
    EXPECT_EQ(notes[0].kind, Note::Kind::Constant);
    EXPECT_EQ((notes[0].function + notes[0].file + notes[0].subject).size(), 3 * Note::max_text_size);
    EXPECT_EQ(notes[0].values, std::vector<std::int64_t>(Note::max_values, -7));
    EXPECT_EQ(notes[0].share, 1);
}

TEST(Encoding, RefusesWhatIsCutShortOfAnotherTypeOrNestedDeeply) {
    const std::string whole = encode(sample_result());
    for (std::size_t size = 0; size < whole.size(); ++size)
        EXPECT_THROW(decode<JobResult>(whole.substr(0, size)), Error) << size;
    EXPECT_THROW(decode<Job>(whole), Error);
    EXPECT_THROW(decode<JobResult>(std::string(1 << 20, '\x91')), Error); // arrays in arrays
}

TEST(Encoding, RefusesMoreThanAMillionValues) {
    JobResult result;
    result.members.resize(1'000'000);
    EXPECT_THAT([&] { decode<JobResult>(encode(result)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("a million values")));
}

TEST(Encoding, HoldsFractionsToWhatEveryIntegerCanTake) {
    const auto decoded = [](double seconds) {
        return decode<SectionFacts>(encode(SectionFacts{.call_seconds = seconds})).call_seconds;
    };
    EXPECT_EQ(decoded(1e300), 255);
    EXPECT_EQ(decoded(-1), 0);
    EXPECT_EQ(decoded(std::numeric_limits<double>::quiet_NaN()), 0);
}

TEST(Encoding, DamageIsAnErrorOrAMessage) {
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string bytes = encode(sample_result());
        bytes[random() % bytes.size()] = static_cast<char>(random());
        try {
            decode<JobResult>(bytes);
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 0);
}

TEST(Exclusion, MatchesSymbolsAndTheirCxxNames) {
    const std::string symbol = "_ZN6crypto7compareEPKhS1_";
    for (const char* glob :
         {"_ZN6crypto*", "crypto::*", "crypto::compare", "*compare(unsigned char const*, *)"})
        EXPECT_TRUE(is_excluded({"other", glob}, symbol)) << glob;
    for (const char* glob : {"", "crypto", "compare", "crypto::comp"})
        EXPECT_FALSE(is_excluded({glob}, symbol)) << glob;
    EXPECT_FALSE(is_excluded({}, symbol));
}

TEST(Exclusion, CoversThePartsOfAFunction) {
    EXPECT_TRUE(is_excluded({"main"}, "main.loop.2"));
    EXPECT_TRUE(is_excluded({"f"}, "_Z1fi.specialized.1"));
    EXPECT_FALSE(is_excluded({"main"}, "main_loop"));
}

TEST(Configuration, ReadsAsItIsWritten) {
    for (const char* text : {"defaults", "hoist=1 loop2.width=8 slp=-20", "jam=2 passes=licm,gvn,licm"})
        EXPECT_EQ(describe(parse_configuration(text)), text);
    EXPECT_EQ(describe(parse_configuration("  level=3\tjam=2 ")), "jam=2");
    for (const char* text : {"jam", "jam=3", "jam=2x", "jelly=1", "passes=gvn,,licm", "pass.0=1"})
        EXPECT_THROW(parse_configuration(text), Error) << text;
}

} // namespace
} // namespace halo
