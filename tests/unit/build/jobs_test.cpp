#include "build/jobs.hpp"

#include <gtest/gtest.h>

namespace halo {
namespace {

TEST(Jobs, TakeNoConstantsFromAProgramWithSecretsOrAgainstThePolicy) {
    EXPECT_TRUE(make_job(JobKind::Optimise, {}, {}).specialize);
    EXPECT_FALSE(make_job(JobKind::Optimise, {.keeps_secrets = true}, {}).specialize);
    EXPECT_FALSE(make_job(JobKind::Optimise, {}, {.specialize = false}).specialize);
}

TEST(Jobs, AResultThatLacksWhatWasAskedForIsAnError) {
    const Job instrument{.kind = JobKind::Instrument};
    const Job optimise{.kind = JobKind::Optimise};
    const JobResult profile{.shape = {.functions = 1}};
    EXPECT_EQ(checked(instrument, profile).error, "");
    EXPECT_NE(checked(optimise, profile).error, "");
    EXPECT_EQ(checked(optimise, {.image = Image()}).error, "");
    EXPECT_NE(checked(instrument, {.image = Image()}).error, "");
    EXPECT_EQ(checked(instrument, {.image = Image(), .members = {1}}).error, "");
    EXPECT_EQ(checked(optimise, {.error = "it crashed"}).error, "it crashed");
}

} // namespace
} // namespace halo
