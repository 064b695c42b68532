#include "loop/event_loop.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <csignal>

namespace halo {
namespace {

using Wait = EventLoop::Wait;

TEST(EventLoop, NeverStepsATaskBeforeItsTime) {
    EventLoop loop;
    Time due;
    int steps = 0;
    loop.add([&](Time now) {
        EXPECT_GE(now, due);
        if (++steps == 5)
            loop.stop();
        return Wait{due = now + 1ms};
    });
    loop.run();
    EXPECT_EQ(steps, 5);
}

TEST(EventLoop, FollowsANewDescriptorThatHasAnOldNumber) {
    EventLoop loop;
    Descriptor event;
    int steps = 0;
    loop.add([&](Time) {
        event = {};
        event = Descriptor(eventfd(1, EFD_CLOEXEC));
        if (++steps == 5)
            loop.stop();
        return Wait{.descriptors = {{.fd = -1}, {.fd = event.get(), .events = POLLIN}}};
    });
    loop.run();
    EXPECT_EQ(steps, 5);
}

TEST(EventLoop, ABusyTaskStarvesNoOtherAndNoSignal) {
    block_signals({SIGUSR1});
    EventLoop loop;
    int steps = 0;
    auto& idle = loop.add([&](Time) {
        if (++steps == 3)
            raise(SIGUSR1);
        return Wait();
    });
    loop.add([&](Time now) {
        idle.hurry();
        return Wait{now};
    });
    loop.on_signal(SIGUSR1, [&] { loop.stop(); });
    loop.run();
    EXPECT_GE(steps, 3);
}

TEST(EventLoop, AFailureComesOutOfRun) {
    EventLoop loop;
    loop.add([](Time) -> Wait { throw Error("it broke"); });
    EXPECT_THROW(loop.run(), Error);
}

} // namespace
} // namespace halo
