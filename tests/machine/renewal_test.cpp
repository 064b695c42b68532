// The room for new code is used again, but never under a call that has yet to return.

#include "target/address_space.hpp"
#include "tests/machine/fixture.hpp"

#include <map>
#include <set>

namespace halo {
namespace {

class Renewals : public MachineTest {
protected:
    /// Of the file that is mapped at that site's code.
    [[nodiscard]] ino_t arena_at(unsigned site) const {
        const AddressSpace space = AddressSpace::read(pid());
        return space.find(board->sites[site].code)->inode;
    }

    /// Returns whether the winner has come to lie below where it was.
    bool restart() {
        const std::uint64_t earlier = board->sites[0].code;
        seen_.insert(arena_at(0));
        machine->stop_daemon(SIGKILL);
        machine->start_daemon();
        wait_for("a new arena", [&] { return runs_new_code() && !seen_.contains(arena_at(0)); });
        return board->sites[0].code < earlier;
    }

private:
    std::set<ino_t> seen_;
};

TEST_F(Renewals, RestartsUseTheRoomAgainButSpareUnfinishedCalls) {
    build_file("parked.c");
    allow("exclude = ['main', 'park', 'serve_*']\nstrategy = 'jit-once'");
    machine->start_daemon();
    launch();
    wait_for_winner();
    std::map<unsigned, ino_t> arenas;
    for (const unsigned site : {1, 2, 3}) {
        enter_phase(1);
        ASSERT_TRUE(is_new_code(board->sites[site].code));
        arenas[site] = arena_at(site);
        enter_phase(0);
        restart();
    }

    for (unsigned reused = 0; reused < setting("HALO_RENEWALS", 1);)
        reused += restart() ? 1 : 0;
    enter_phase(2);
    wait_for("the calls to end", [&] { return board->sites[4].code != 0; });
    for (const auto& [site, arena] : arenas)
        EXPECT_EQ(arena_at(site + 3), arena) << site;
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
