#pragma once

#include "build/ranking.hpp"

namespace halo {

/// All of halod. Returns its exit status. The benchmark gives another `ranking`, to compare with Halo's own.
int run_daemon(int argc, char** argv, Ranking ranking = {});

} // namespace halo
