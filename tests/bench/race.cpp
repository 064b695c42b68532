#include "race.h"

#include "build.h"
#include "server.h"
#include "statistics.h"
#include "warmup.h"

#include <memory>
#include <random>

namespace halo::bench {

namespace {

struct Entrant {
    Peer peer;
    fs::path executable;
    std::unique_ptr<Server> server;
    std::vector<double> lap_seconds;
    PeerResult result;

    bool running() const { return result.error.empty(); }

    template <class Step>
    void attempt(const std::string& stage, const Step& step) {
        if (!running())
            return;
        try {
            step();
        } catch (const std::exception& error) {
            result.error = stage + ": " + error.what();
            server.reset();
        }
    }
};

class Race {
public:
    Race(const Program& program, const std::vector<Peer>& peers, const Options& options)
        : program_(program), options_(options) {
        entrants_.reserve(peers.size());
        for (const auto& peer : peers)
            entrants_.emplace_back().peer = peer;
    }

    ProgramResult run() {
        for (auto& entrant : entrants_)
            entrant.attempt("build", [&] { build_for(entrant); });
        if (options_.laps > 0) {
            reference().attempt("start", [&] { record_answers(); });
            for (auto& entrant : entrants_)
                if (&entrant != &reference())
                    entrant.attempt("warm-up", [&] { start(entrant); });
            run_rounds();
            for (auto& entrant : entrants_)
                entrant.attempt("finish", [&] { finish(entrant); });
        }

        ProgramResult result{program_.name, program_.group, {}};
        for (const auto& entrant : entrants_)
            result.peers[entrant.peer.name] = entrant.result;
        return result;
    }

private:
    Entrant& reference() { return entrants_.front(); }

    void require_reference() {
        if (!reference().running())
            throw std::runtime_error("there is no o2 to compare with");
    }

    Options options_for(const Peer& peer) const {
        Options options = options_;
        if (peer.is_baseline) {
            options.prefix = options_.baseline;
            options.work /= peer.name;
        }
        return options;
    }

    void build_for(Entrant& entrant) {
        const Build built = build(program_, entrant.peer.toolchain, options_for(entrant.peer));
        entrant.executable = built.executable;
        entrant.result.build_cpu_seconds = built.cpu_seconds;
        entrant.result.file_bytes = fs::file_size(built.executable);
    }

    void launch(Entrant& entrant) {
        entrant.server =
            std::make_unique<Server>(program_, entrant.peer, entrant.executable, options_for(entrant.peer));
    }

    // Known beforehand, so that each lap of each peer is checked at once and in any order.
    void record_answers() {
        launch(reference());
        for (int number = 0; number < training_laps + options_.laps; number++)
            answers_.push_back(reference().server->lap(number).answer);
    }

    void start(Entrant& entrant) {
        require_reference();
        launch(entrant);
        if (entrant.peer.tuned)
            entrant.result.warmup =
                warm_up(*entrant.server, *reference().server, answers_, options_.warm_seconds);
        entrant.server->checked_lap(0, answers_[0]); // Takes the first page faults out of the timed laps.
    }

    void run_rounds() {
        std::vector<Entrant*> order;
        order.reserve(entrants_.size());
        for (auto& entrant : entrants_)
            order.push_back(&entrant);
        std::mt19937 random(std::random_device{}());
        for (int number = training_laps; number < training_laps + options_.laps; number++) {
            std::ranges::shuffle(order, random);
            for (Entrant* entrant : order)
                entrant->attempt("race", [&] {
                    entrant->lap_seconds.push_back(entrant->server->checked_lap(number, answers_[number]));
                });
        }
    }

    void finish(Entrant& entrant) {
        require_reference();
        entrant.server->finish();
        std::vector<double> ratios = reference().lap_seconds;
        for (size_t round = 0; round < ratios.size(); round++)
            ratios[round] /= entrant.lap_seconds[round];
        entrant.result.speedup = median(ratios);
        entrant.result.lap_seconds = median(entrant.lap_seconds);
    }

    const Program& program_;
    const Options& options_;
    std::vector<Entrant> entrants_;
    std::vector<std::string> answers_;
};

} // namespace

ProgramResult race(const Program& program, const std::vector<Peer>& peers, const Options& options) {
    return Race(program, peers, options).run();
}

} // namespace halo::bench
