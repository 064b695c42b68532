// What the worker says of its code, for a profile that a real run has taken.

#include "base/descriptor.hpp"
#include "model/job.hpp"
#include "model/knob_table.hpp"
#include "store/database.hpp"
#include "tests/system/fixture.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace halo {
namespace {

using Kind = Note::Kind;
using testing::Contains;
using testing::ElementsAre;
using testing::IsSupersetOf;

Configuration for_hot_loops(const Configuration& knobs) {
    Configuration configuration;
    for (unsigned loop = 0; loop < max_hot_loops; ++loop)
        for (const auto& [name, value] : knobs)
            configuration[loop_knob(loop, name)] = value;
    return configuration;
}

class Notes : public SystemTest {
protected:
    SectionFacts profile() {
        start();
        wait_for("a profile", [&] { return log().find(": profiled ") != std::string::npos; });
        EXPECT_EQ(finish(), 0);
        return decode<SectionFacts>(
            Database(directory / "state/store.db").query("SELECT profile FROM sections").at(0).at(0));
    }

    Image compile(const std::string& program, const SectionFacts& facts, const Configuration& configuration) {
        Descriptor::open(directory / "job", O_WRONLY | O_TRUNC | O_CREAT)
            .write_all(
                encode(Job{.kind = JobKind::Optimise, .section = facts, .configuration = configuration}));
        const auto result = decode<JobResult>(sh(fmt::format("{0}/halo-worker < job 3< {1} 4< {0}/harness.bc",
                                                             BUILD_DIRECTORY "/lib/halo", program)));
        EXPECT_EQ(result.error, "");
        return result.image.value_or(Image());
    }

    /// Each as "FUNCTION MARK: SUBJECT VALUES", where the mark is the comment on its line.
    std::vector<std::string> notes(const Image& image, Kind kind) {
        std::vector<std::string> found;
        for (const Note& note : image.notes) {
            if (note.kind != kind)
                continue;
            const std::string mark =
                note.file.empty()
                    ? ""
                    : sh(fmt::format("sed -n '{}s|.*//||p' '{}' | tr -d '\\n'", note.line, note.file));
            found.push_back(fmt::format("{}{}: {}{}{}", note.function, mark, note.subject,
                                        note.values.empty() || note.subject.empty() ? "" : " = ",
                                        fmt::join(note.values, ",")));
        }
        return found;
    }
};

TEST_F(Notes, SayWhatWasDoneAndDebugInformationChangesNoCode) {
    build_file("explained.c", "-O2 -g");
    sh(R"(halo-cc -O2 "$P/explained.c" subject.o -o bare)");
    EXPECT_EQ(
        status_of("objcopy -O binary -j .halo.ir bare ir; tail -c +17 ir | zstd -dc | grep -q explained"), 1);
    SectionFacts facts = profile();
    // The two builds have their functions at the same addresses, but not their data.
    facts.slots.clear();
    facts.empty_slots.clear();

    const Image image = compile("app", facts, for_hot_loops({{"width", 4}}));
    EXPECT_TRUE(std::ranges::is_sorted(image.notes, std::greater(), &Note::share));
    EXPECT_THAT(notes(image, Kind::Function), IsSupersetOf({"work: ", "divide: ", "transpose: ", "fill: "}));
    EXPECT_THAT(notes(image, Kind::Constant),
                IsSupersetOf({"divide: argument parts = 1000005",
                              "divide field: field Settings.limits.high = 7368787",
                              "divide global: global divisor = 1000003"}));
    EXPECT_THAT(notes(image, Kind::Promoted), ElementsAre("divide indirect: scramble"));
    EXPECT_THAT(notes(image, Kind::Inlined), ElementsAre("divide indirect: scramble"));
    EXPECT_THAT(notes(image, Kind::Vectorised), Contains("fill vector: 4"));
    EXPECT_THAT(notes(image, Kind::Tiled), ElementsAre());

    const Image bare = compile("bare", facts, for_hot_loops({{"width", 4}}));
    EXPECT_EQ(bare.bytes, image.bytes);
    EXPECT_THAT(
        notes(bare, Kind::Constant),
        IsSupersetOf({"divide: argument 2 = 1000005", "divide: the field at byte 16 of a struct = 7368787",
                      "divide: global divisor = 1000003"}));
    EXPECT_THAT(notes(bare, Kind::Inlined), ElementsAre("divide: scramble"));
    // The sampler can credit `scramble`, of which no copy is left.
    EXPECT_THAT(bare.debug.origins,
                Contains(testing::Field(&DebugInfo::Origin::function,
                                        std::stoull(sh("nm bare | grep ' scramble$'"), nullptr, 16))));
    EXPECT_THAT(bare.debug.symbols,
                testing::Not(Contains(testing::Field(&DebugInfo::Symbol::name, "scramble.halo"))));
    EXPECT_THAT(notes(bare, Kind::Vectorised), Contains("fill: 4"));

    EXPECT_THAT(notes(compile("app", facts, {{"constants", 0}}), Kind::Constant), ElementsAre());
    EXPECT_THAT(notes(compile("app", facts, {{"polly", 1}}), Kind::Tiled), Contains("transpose nest: "));
    EXPECT_THAT(notes(compile("app", facts, {{"polly", 1}, {"polly.tiling", 0}}), Kind::Tiled),
                ElementsAre());
    EXPECT_THAT(notes(compile("app", facts, {{"jam", 4}}), Kind::Jammed), ElementsAre("transpose: 4"));
    EXPECT_THAT(notes(compile("app", facts, {{"lockstep", 1}, {"lockstep.level", 2}}), Kind::Lockstep),
                ElementsAre(testing::StartsWith("transpose: ")));
    EXPECT_THAT(notes(compile("app", facts, for_hot_loops({{"width", 1}, {"unroll", 2}})), Kind::Unrolled),
                Contains("fill vector: 2"));
}

} // namespace
} // namespace halo
