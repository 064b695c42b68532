#include "catalog.h"

#include <fstream>
#include <nlohmann/json.hpp>

namespace halo::bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Program, name, group, sources, headers, args, flags, package,
                                                package_dir, package_sources)

std::vector<Program> load_programs(const std::filesystem::path& file) {
    std::ifstream in(file);
    if (!in)
        throw std::runtime_error("cannot read " + file.string() + "; point --source at tests/bench");
    return nlohmann::json::parse(in).get<std::vector<Program>>();
}

const std::vector<Peer>& all_peers() {
    static const std::vector<Peer> peers = {
        {"o2", Toolchain::Clang, false, {}},
        {"control", Toolchain::Clang, false, {}},
        {"aot", Toolchain::ClangProfiled, false, {}},
        {"gcc", Toolchain::Gcc, false, {}},
        {"dormant", Toolchain::Halo, false, {}},
        {"jit-once", Toolchain::Halo, true, {"--set", "tune.strategy=jit-once"}},
        {"defaults",
         Toolchain::Halo,
         true,
         {"--set", "budget.cpu=10%", "--set", "tune.max_slowdown=2%", "--set", "tune.max_delayed=0.3%",
          "--set", "tune.payback=5min"}},
        {"baseline", Toolchain::Halo, true, {}, true},
        {"halo", Toolchain::Halo, true, {}},
    };
    return peers;
}

} // namespace halo::bench
