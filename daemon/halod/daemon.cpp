#include "halod/daemon.hpp"

#include "attach/attach_socket.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/passwords.hpp"
#include "base/paths.hpp"
#include "bus/service.hpp"
#include "engine/engine.hpp"
#include "halod/configurator.hpp"
#include "halod/journal_sink.hpp"
#include "loop/event_loop.hpp"
#include "store/occupancy.hpp"

#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>

namespace halo {
namespace {

using Wait = EventLoop::Wait;

constexpr Seconds time_to_take_leave = 500ms;

void make_state_directory(const std::filesystem::path& directory) {
    std::error_code failure;
    std::filesystem::create_directories(directory, failure);
    if (failure)
        throw Error("cannot create {}: {}; choose another with --state", directory.string(),
                    failure.message());
}

/// Returns when the daemon is asked to end.
void serve(Engine& engine, bus::Service& service, AttachSocket& attachments, fleet::Client& fleet,
           Configurator& configurator) {
    EventLoop loop;
    EventLoop::Task* work = nullptr;
    // Anyone can call or connect, so the engine steps only for a call that has changed something.
    auto& calls = loop.add([&](Time now) {
        const Time due = service.step(now);
        if (service.has_acted())
            work->hurry();
        return Wait{due, {service.wanted()}};
    });
    loop.add([&](Time now) {
        const Time due = attachments.step(now);
        if (attachments.has_acted())
            work->hurry();
        return Wait{due, attachments.wanted()};
    });
    auto& knocks = loop.add([&](Time now) { return Wait{engine.answer_knocks(now)}; });
    auto& exchange = loop.add([&](Time now) { return Wait{fleet.step(now), {fleet.wanted()}}; });

    work = &loop.add([&](Time now) {
        Wait wait{engine.step(now)};
        for (const int worker : engine.worker_descriptors())
            wait.descriptors.push_back({.fd = worker, .events = POLLIN});
        knocks.run();
        exchange.run();
        if (engine.has_changes())
            calls.hurry();
        return wait;
    });
    work->watch(engine.sampler_descriptor());

    loop.add([&](Time now) { return Wait{configurator.watch(engine, now)}; });
    loop.on_signal(SIGHUP, [&] {
        work->hurry();
        try {
            configurator.reload(engine);
        } catch (const Error& error) {
            log::error("{}", error.what());
        }
    });
    for (const int number : {SIGTERM, SIGINT})
        loop.on_signal(number, [&] { loop.stop(); });
    loop.run();
}

/// The last findings of a short run are often its best.
void take_leave(fleet::Client& fleet) {
    const Time deadline = Clock::now() + time_to_take_leave;
    fleet.withdraw();
    EventLoop loop;
    loop.add([&](Time now) {
        fleet.step(now);
        if (!fleet.is_busy() || now >= deadline)
            loop.stop();
        return Wait{deadline, {fleet.wanted()}};
    });
    loop.run();
}

std::vector<std::filesystem::path> sockets_of(const DaemonOptions& options) {
    if (options.attach_socket.empty())
        return {options.bus_socket};
    return {options.attach_socket, options.bus_socket};
}

} // namespace

int run_daemon(int argc, char** argv, Ranking ranking) try {
    const auto options = parse_daemon_options(take_arguments(argc, argv));
    if (!options)
        return EXIT_SUCCESS;
    log::set_level(options->verbose ? log::Level::Debug : log::Level::Info);

    prefer_journal();
    fleet::Client fleet({installed_part(fleet::relay_name), options->fleet_socket}, options->state_directory);
    Configurator configurator(*options, fleet);

    if (geteuid() != 0)
        throw Error("needs root to sample and reach other processes; start it with systemctl or sudo");
    std::signal(SIGPIPE, SIG_IGN);
    block_signals({SIGTERM, SIGINT, SIGHUP});
    raise_descriptor_limit(); // Each attached process costs a few.
    umask(0077);              // The store holds values from other users' processes.
    make_state_directory(options->state_directory);
    const Descriptor occupancy = occupy(options->state_directory);

    const auto engine = Engine::start({.state_directory = options->state_directory,
                                       .sockets = sockets_of(*options),
                                       .ancestor = options->ancestor,
                                       .pins = options->pins,
                                       .budget = configurator.config().budget,
                                       .policy = configurator.lookup(),
                                       .fleet = &fleet,
                                       .courier = &fleet.courier(),
                                       .ranking = ranking});
    engine->describe(configurator.files());
    bus::Service service(*engine, {.socket = options->bus_socket, .owner = options->owner, .reload = [&] {
                                       configurator.reload(*engine);
                                   }});
    // Only the one halod that has the bus's name may replace the socket.
    AttachSocket attachments(std::bind_front(&Engine::attach, engine.get()), options->attach_socket);

    sd_notify(0, "READY=1");
    if (!options->ancestor)
        log::info("ready; policies in force: {}", configurator.config().files_in_force().size());

    serve(*engine, service, attachments, fleet, configurator);

    sd_notify(0, "STOPPING=1");
    engine->shut_down();
    take_leave(fleet);
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    log::error("{}", error.what());
    return EXIT_FAILURE;
}

} // namespace halo
