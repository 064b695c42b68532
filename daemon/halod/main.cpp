#include "base/error.hpp"
#include "base/log.hpp"
#include "base/passwords.hpp"
#include "base/paths.hpp"
#include "bus/service.hpp"
#include "engine/engine.hpp"
#include "engine/stress.hpp"
#include "halod/attach_socket.hpp"
#include "halod/configurator.hpp"
#include "halod/journal_sink.hpp"
#include "store/occupancy.hpp"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace halo {
namespace {

Descriptor catch_signals() {
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t set;
    sigemptyset(&set);
    for (const int number : {SIGTERM, SIGINT, SIGHUP})
        sigaddset(&set, number);
    check(sigprocmask(SIG_BLOCK, &set, nullptr), "block signals");
    return Descriptor(check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "catch signals"));
}

/// Zero if none is pending.
unsigned next_signal(const Descriptor& signals) {
    signalfd_siginfo info;
    return read(signals.get(), &info, sizeof info) > 0 ? info.ssi_signo : 0;
}

/// Each attached process costs a few descriptors.
void raise_descriptor_limit() {
    rlimit limit;
    check(getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
    limit.rlim_cur = limit.rlim_max;
    check(setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
}

void make_state_directory(const std::filesystem::path& directory) {
    std::error_code failure;
    std::filesystem::create_directories(directory, failure);
    if (failure)
        throw Error("cannot create {}: {}; choose another with --state", directory.string(),
                    failure.message());
}

/// Tells systemd that the loop still turns.
class Watchdog {
public:
    Watchdog() {
        if (std::uint64_t microseconds = 0; sd_watchdog_enabled(0, &microseconds) > 0) {
            interval_ = std::chrono::microseconds(microseconds / 2);
            due_ = {};
        }
    }

    Time step(Time now) {
        if (now >= due_) {
            sd_notify(0, "WATCHDOG=1");
            due_ = now + interval_;
        }
        return due_;
    }

private:
    Seconds interval_{};
    Time due_ = Time::max();
};

/// Returns whether one of `readable` is.
bool wait_until(Time due, std::vector<pollfd> wanted, const std::vector<int>& readable) {
    for (const int fd : readable)
        wanted.push_back({.fd = fd, .events = POLLIN});
    const Seconds wait = std::clamp<Seconds>(due - Clock::now(), 0s, 1h);
    const auto nanoseconds = std::chrono::ceil<std::chrono::nanoseconds>(wait).count();
    const timespec timeout{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
    if (ppoll(wanted.data(), wanted.size(), &timeout, nullptr) < 0 && errno != EINTR)
        throw Error("cannot wait for events: {}", std::strerror(errno));
    return std::any_of(wanted.end() - std::ssize(readable), wanted.end(),
                       [](pollfd each) { return each.revents; });
}

void serve(Engine& engine, bus::Service& service, AttachSocket& attachments, fleet::Client& fleet,
           const Descriptor& signals, Configurator& configurator) {
    Watchdog watchdog;
    Time engine_due;
    while (true) {
        // Anyone can wake this loop with calls, so the engine steps only for a cause of its own.
        if (const Time now = Clock::now(); now >= engine_due)
            engine_due = engine.step(now);
        // The bus goes second, to announce at once what the engine has changed.
        const Time due = std::min({engine.answer_knocks(Clock::now()), attachments.step(Clock::now()),
                                   service.step(Clock::now()), configurator.watch(engine, Clock::now()),
                                   fleet.step(Clock::now()), watchdog.step(Clock::now()), engine_due});
        std::vector<pollfd> wanted = attachments.wanted();
        wanted.insert(wanted.end(),
                      {service.wanted(), fleet.wanted(), {.fd = signals.get(), .events = POLLIN}});
        if (service.has_acted() || attachments.has_acted() ||
            wait_until(due, std::move(wanted), engine.descriptors()))
            engine_due = {};

        while (const unsigned number = next_signal(signals)) {
            if (number != SIGHUP)
                return;
            engine_due = {};
            try {
                configurator.reload(engine);
            } catch (const Error& error) {
                log::error("{}", error.what());
            }
        }
    }
}

/// The last findings of a short run are often its best.
void take_leave(fleet::Client& fleet) {
    const Time deadline = Clock::now() + 500ms;
    fleet.withdraw();
    while (fleet.step(Clock::now()), fleet.is_busy() && Clock::now() < deadline)
        wait_until(deadline, {fleet.wanted()}, {});
}

} // namespace
} // namespace halo

int main(int argc, char** argv) try {
    using namespace halo;

    const auto options = parse_daemon_options(take_arguments(argc, argv));
    if (!options)
        return EXIT_SUCCESS;
    log::set_level(options->verbose ? log::Level::Debug : log::Level::Info);

    prefer_journal();
    fleet::Client fleet({installed_part("halo-fleet"), options->fleet_socket}, options->state_directory);
    Configurator configurator(*options, fleet);

    if (geteuid() != 0)
        throw Error("needs root to sample and reach other processes; start it with systemctl or sudo");
    const Descriptor signals = catch_signals();
    raise_descriptor_limit();
    umask(0077); // The store holds values from other users' processes.
    make_state_directory(options->state_directory);
    const Descriptor occupancy = occupy(options->state_directory);

    const EngineOptions setup{.state_directory = options->state_directory,
                              .sockets = options->attach_socket.empty()
                                             ? std::vector{options->bus_socket}
                                             : std::vector{options->attach_socket, options->bus_socket},
                              .ancestor = options->ancestor,
                              .pins = options->pins,
                              .budget = configurator.config().budget,
                              .policy = configurator.lookup(),
                              .fleet = &fleet,
                              .round_robin = options->round_robin};
    const auto engine = options->stress ? start_stress(setup, *options->stress) : Engine::start(setup);
    engine->describe(configurator.files());
    bus::Service service(*engine, {.socket = options->bus_socket, .owner = options->owner, .reload = [&] {
                                       configurator.reload(*engine);
                                   }});
    // Only the one halod that has the bus's name may replace the socket.
    AttachSocket attachments(*engine, options->attach_socket);

    sd_notify(0, "READY=1");
    if (!options->ancestor)
        log::info("ready; policies in force: {}", configurator.config().files_in_force().size());

    serve(*engine, service, attachments, fleet, signals, configurator);

    sd_notify(0, "STOPPING=1");
    engine->shut_down();
    take_leave(fleet);
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    halo::log::error("{}", error.what());
    return EXIT_FAILURE;
}
