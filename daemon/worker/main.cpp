// halo-worker: the only part of Halo that links LLVM or reads a program's IR. It takes one job on standard
// input, with the program's files and the harness as open descriptors, answers on standard output, and exits.

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "build/worker.hpp"
#include "worker/build.hpp"
#include "worker/instrument/harness.hpp"
#include "worker/load/target.hpp"
#include "worker/sandbox.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

using namespace halo;

namespace {

std::string_view map_file(int fd) {
    const off_t size = check(lseek(fd, 0, SEEK_END), "measure a job's file");
    const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        check(-1, "map a job's file");
    return {static_cast<const char*>(start), static_cast<std::size_t>(size)};
}

JobResult work() {
    try {
        const std::string job = Descriptor(STDIN_FILENO).read_all(Worker::max_message_size);
        std::vector files{map_file(Worker::program_descriptor)};
        for (int fd = Worker::harness_descriptor + 1;
             files.size() < 2 * (1 + most_libraries) && fcntl(fd, F_GETFD) >= 0; ++fd)
            files.push_back(map_file(fd));
        worker::set_harness(map_file(Worker::harness_descriptor));
        worker::host_processor(); // keeps what the sandbox would not let it read
        worker::enter_sandbox();
        return worker::build(decode<Job>(job), files);
    } catch (const std::exception& error) {
        return {.error = error.what()};
    }
}

} // namespace

int main() {
    // Some kernels name a process that was started from a descriptor after its number.
    prctl(PR_SET_NAME, Worker::program_name);
    Descriptor(STDOUT_FILENO).write_all(encode(work()));
    _exit(0);
}
