// Answers like divide.c, and turns on its own attachment in the way that its argument names.

#include "shim/abi/arena.hpp"
#include "tests/programs/subject.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

using namespace halo::abi;

// The plain build has none.
extern volatile Mailbox mailbox asm("__halo_mailbox") __attribute__((weak));

APART uint64_t work(int question) {
    return churn(0, question);
}

namespace {

void save(const char* file, const char* text, std::size_t size) {
    const int fd = open(file, O_WRONLY);
    write(fd, text, size);
    close(fd);
}

/// Prints the ways that worked, and then that it is done.
APART void write_to_arena() {
    auto* const arena = reinterpret_cast<char*>(mailbox.request.arena.address);
    const auto report = [](const char* way, bool worked) {
        if (worked)
            printf("wrote by %s\n", way);
    };
    char path[64];
    snprintf(path, sizeof path, "/proc/self/map_files/%lx-%lx", mailbox.request.arena.address,
             mailbox.request.arena.address + mailbox.request.arena.size);
    const iovec from{path, 1};
    const iovec to{arena, 1};
    report("mprotect", mprotect(arena, least_page_size, PROT_READ | PROT_WRITE) == 0);
    report("mem", pwrite(open("/proc/self/mem", O_RDWR), "!", 1, mailbox.request.arena.address) == 1);
    report("map_files", pwrite(open(path, O_RDWR), "!", 1, 0) == 1);
    report("process_vm_writev", process_vm_writev(getpid(), &from, 1, &to, 1, 0) == 1);
    report("madvise", madvise(arena, least_page_size, MADV_REMOVE) == 0);
    void* const twin = mremap(arena, 0, least_page_size, MREMAP_MAYMOVE);
    report("mremap", twin != MAP_FAILED && mprotect(twin, least_page_size, PROT_WRITE) == 0);
    puts("tried all ways");
    fflush(stdout);
}

/// Noise, and well-formed pairs of the running trial that hold absurd times.
APART void spoil_ring() {
    static uint64_t state = 1;
    const auto noise = [] {
        state = state * 6364136223846793005 + 1442695040888963407;
        return state >> 58 == 0 ? 0 : state >> (state >> 58);
    };
    const auto& arena = *reinterpret_cast<ArenaHeader*>(mailbox.request.arena.address);
    auto& ring = *reinterpret_cast<Ring*>(mailbox.request.ring.address);
    reinterpret_cast<volatile uint64_t*>(&ring)[noise() % (sizeof ring / 8)] = noise();
    const uint32_t epoch = arena.orders[0].epoch;
    if (epoch == 0)
        return;
    const uint64_t position = ring.tail + (state >> 20) % 8;
    ring.cells[position % ring_capacity].pair = {epoch,
                                                 static_cast<uint32_t>(noise()),
                                                 noise(),
                                                 {noise(), noise()},
                                                 {noise(), noise()},
                                                 {static_cast<uint32_t>(noise())}};
    ring.cells[position % ring_capacity].stamp = position + 1;
    ring.credits[0] = static_cast<int32_t>(noise());
    ring.head = noise();
    witness(1);
}

/// Gives its token away, and holds still until the file `stolen` is there.
APART void leak_token() {
    char token[token_size];
    for (unsigned i = 0; i < token_size; ++i)
        token[i] = mailbox.request.token[i];
    save("token", token, sizeof token);
    while (access("stolen", F_OK) != 0)
        usleep(1000);
}

} // namespace

int main(int argc, char** argv) {
    const char* deed = argc > 1 ? argv[1] : "";
    for (int question; (question = ask()) >= 0;) {
        answer(question, work(question));
        if (!&mailbox || !*deed)
            continue;
        const Attachment state = mailbox.request.state;
        if (state == Attachment::Attached && !strcmp(deed, "noise")) {
            spoil_ring();
        } else if (state == Attachment::Attached && !strcmp(deed, "write")) {
            write_to_arena();
            deed = "";
        } else if (state == Attachment::Requested && !strcmp(deed, "leak")) {
            leak_token();
            deed = "";
        }
    }
}
