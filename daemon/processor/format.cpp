#include "processor/format.hpp"

namespace halo {

const Format* Format::of(unsigned machine) {
    for (const Format* format : {&x86_64_format(), &aarch64_format()})
        if (format->facts.machine == machine)
            return format;
    return nullptr;
}

const Format& Format::native() {
#ifdef __aarch64__
    return aarch64_format();
#else
    return x86_64_format();
#endif
}

} // namespace halo
