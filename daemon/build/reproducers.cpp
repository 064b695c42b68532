#include "build/reproducers.hpp"

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "build/worker.hpp"

#include <sys/stat.h>

namespace halo {

namespace fs = std::filesystem;

std::string Reproducers::keep(const Job& job, std::span<const std::string> files) const try {
    mkdir(directory_.c_str(), 0700);
    const std::string bytes = encode(job);
    const fs::path path = directory_ / (digest(bytes).substr(0, 12) + ".job");
    Descriptor(check(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600),
                     "keep the job"))
        .write_all(bytes);
    std::multimap<fs::file_time_type, fs::path, std::greater<>> by_age;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_))
        by_age.emplace(entry.last_write_time(), entry.path());
    for (std::size_t count = 0; const auto& [time, each] : by_age)
        if (++count > most_kept)
            fs::remove(each);
    std::string command =
        fmt::format("{} <{} >/dev/null {}<{}", shell_word(installed_part(Worker::program_name)),
                    shell_word(path), Worker::harness_descriptor, shell_word(installed_part("harness.bc")));
    for (int number = 0; const std::string& file : files)
        command += fmt::format(
            " {}<{}", number++ == 0 ? Worker::program_descriptor : Worker::harness_descriptor + number - 1,
            shell_word(file));
    return command;
} catch (const std::runtime_error& error) {
    return error.what();
}

} // namespace halo
