#include "store/rulings.hpp"

#include "base/digest.hpp"

#include <gmock/gmock.h>

#include <fstream>

namespace halo {
namespace {

const Configuration tiled{{"polly", 1}};
const Configuration jammed{{"jam", 4}};

class RulingsTest : public testing::Test {
protected:
    void TearDown() override { std::filesystem::remove_all(directory); }

    std::string name = testing::TempDir() + "halo-rulings.XXXXXX";
    std::filesystem::path directory = mkdtemp(name.data());
};

TEST_F(RulingsTest, TheHostsPinComesFirstAndAnyBanCounts) {
    Rulings rulings(directory);
    rulings.hear({{digest("work"), {.pinned = tiled}}});
    EXPECT_EQ(rulings.of("work").pinned, tiled);
    rulings.decree("work", {Decree::Kind::Pin, jammed}, false);
    EXPECT_EQ(Rulings(directory).of("work").pinned, jammed);
    rulings.decree("work", {Decree::Kind::Ban, jammed}, true);
    EXPECT_EQ(Rulings(directory).of("work"), Ruling{.banned = {jammed}});
    rulings.decree("work", {Decree::Kind::Lift}, false);
    EXPECT_EQ(rulings.of("work"), (Ruling{tiled, {jammed}}));
    EXPECT_EQ(rulings.of("other"), Ruling());
}

TEST_F(RulingsTest, ADamagedFileIsNamedAndLeftAsItIs) {
    std::ofstream(directory / "rulings") << "damage";
    EXPECT_THAT([&] { Rulings{directory}; },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("restore " + name)));
    EXPECT_EQ(std::filesystem::file_size(directory / "rulings"), 6);
}

} // namespace
} // namespace halo
