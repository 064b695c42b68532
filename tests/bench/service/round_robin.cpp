// A halod whose sections take turns at the budget, whatever they stand to gain.

#include "halod/daemon.hpp"

#include <limits>

int main(int argc, char** argv) {
    return halo::run_daemon(argc, argv,
                            {.score = [](const halo::Claim& claim) { return claim.waited.count(); },
                             .lead_to_overtake = std::numeric_limits<double>::infinity()});
}
