// halo-stress, which `haloctl run --stress` starts in the place of a daemon.

#include "admit/arena_names.hpp"
#include "attach/attach_socket.hpp"
#include "base/log.hpp"
#include "loop/event_loop.hpp"
#include "policy/config.hpp"
#include "stress/run.hpp"

#include <CLI/CLI.hpp>
#include <systemd/sd-daemon.h>

#include <csignal>

namespace halo::stress {
namespace {

void serve(Run& run, Invitations& invitations, AttachSocket& attachments) {
    using Wait = EventLoop::Wait;
    EventLoop loop;
    auto& knocks = loop.add([&](Time now) { return Wait{invitations.knocks().step(now)}; });
    auto& work = loop.add([&](Time now) {
        run.step(now);
        knocks.run();
        // A worker that hangs makes no descriptor readable.
        return Wait{now + 1s, {{.fd = run.worker_descriptor(), .events = POLLIN}}};
    });
    work.watch(run.tracer_descriptor());
    loop.add([&](Time now) { return Wait{attachments.step(now), attachments.wanted()}; });
    for (const int number : {SIGTERM, SIGINT})
        loop.on_signal(number, [&] { loop.stop(); });
    loop.run();
}

} // namespace
} // namespace halo::stress

int main(int argc, char** argv) try {
    using namespace halo;

    pid_t ancestor = 0;
    std::uint64_t seed = 0;
    std::string socket;
    std::vector<std::string> overrides;
    bool verbose = false;
    CLI::App app("A part of haloctl run --stress. See haloctl(1).", "halo-stress");
    app.add_option("--ancestor", ancestor, "Swap code in all later descendants of this process")->required();
    app.add_option("--seed", seed, "Of all random choices")->required();
    app.add_option("--attach-socket", socket, "Have processes attach here")->required();
    app.add_option("--set", overrides, "Override a setting")->allow_extra_args(false);
    app.add_flag("--verbose", verbose, "Log every version");
    CLI11_PARSE(app, argc, argv);
    log::set_level(verbose ? log::Level::Debug : log::Level::Info);

    std::signal(SIGPIPE, SIG_IGN);
    block_signals({SIGTERM, SIGINT});
    raise_descriptor_limit();
    const Config config = private_config(overrides);
    Invitations invitations({socket}, private_arena);
    stress::Run run(ancestor, seed, lookup_in(config.policies), config.budget, invitations);
    AttachSocket attachments(std::bind_front(&stress::Run::admit, &run), socket);

    log::info("seed={}", seed);
    sd_notify(0, "READY=1");
    stress::serve(run, invitations, attachments);
    run.report();
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    halo::log::error("{}", error.what());
    return EXIT_FAILURE;
}
