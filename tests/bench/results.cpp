#include "results.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

namespace halo::bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, end, seconds, reference_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Warmup, intervals, settled, halo_cpu_seconds, peak_megabytes,
                                   reported_speedup, ledger_seconds, trials)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PeerResult, error, build_cpu_seconds, file_bytes, lap_seconds, speedup,
                                   warmup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramResult, name, group, peers)

const PeerResult* ProgramResult::finisher(const std::string& peer) const {
    auto found = peers.find(peer);
    const bool finished = found != peers.end() && found->second.error.empty() && found->second.speedup > 0;
    return finished ? &found->second : nullptr;
}

std::optional<double> ProgramResult::speedup(const std::string& peer, const std::string& over) const {
    if (!finisher(peer) || !finisher(over))
        return std::nullopt;
    return finisher(peer)->speedup / finisher(over)->speedup;
}

bool ProgramResult::failed() const {
    return std::ranges::any_of(peers, [](const auto& peer) { return !peer.second.error.empty(); });
}

Results load_results(const std::filesystem::path& file) {
    std::ifstream in(file);
    if (!in)
        throw std::runtime_error("cannot read " + file.string());
    try {
        return nlohmann::json::parse(in).get<Results>();
    } catch (const nlohmann::json::exception& error) {
        throw std::runtime_error(file.string() + " is not a results file: " + error.what());
    }
}

void save_results(const Results& results, const std::filesystem::path& file) {
    // Renamed into place, so that an interrupted run keeps the earlier rows.
    const std::string draft = file.string() + ".new";
    // An error may quote a broken program's output, which need not be UTF-8.
    const auto text = nlohmann::json(results).dump(1, ' ', false, nlohmann::json::error_handler_t::replace);
    if (!(std::ofstream(draft) << text << '\n' << std::flush))
        throw std::runtime_error("cannot write " + draft);
    std::filesystem::rename(draft, file);
}

void merge(Results& results, const ProgramResult& result) {
    auto row = std::ranges::find(results, result.name, &ProgramResult::name);
    if (row == results.end())
        results.push_back(result);
    else
        *row = result;
}

} // namespace halo::bench
