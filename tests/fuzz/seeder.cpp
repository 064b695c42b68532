// Prints a worker's answer with every kind of fixup.

#include "base/descriptor.hpp"
#include "model/job.hpp"

#include <unistd.h>

int main() {
    using namespace halo;
    Image image{.bytes = std::string(64, 'x'), .entry = 4, .frames = 8, .counters_size = 16};
    for (std::uint32_t base = 0; base <= static_cast<unsigned>(Fixup::Base::Counters); ++base)
        image.fixups.push_back({8 * base, base == 0, static_cast<Fixup::Base>(base)});
    Descriptor(STDOUT_FILENO).write_all(encode(JobResult{.image = image, .members = {1}}));
}
