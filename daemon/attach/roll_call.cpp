#include "attach/roll_call.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"
#include "processor/host.hpp"
#include "sample/last_registers.hpp"

#include <iterator>
#include <sstream>

namespace halo {

RollCall::RollCall(pid_t process, std::function<void(std::uint64_t)> found)
    : process_(process), found_(std::move(found)) {
    for (const pid_t thread : threads_of(process))
        missing_[thread] = 0;
}

void RollCall::sampled(const Sample& sample) {
    found_(sample.registers.ip);
    found_(sample.registers.link);
    if (const auto thread = missing_.find(sample.thread); thread != missing_.end() && ++thread->second == 2) {
        stacks_[sample.thread] = sample.registers.sp;
        missing_.erase(thread);
    }
}

// The kernel says "running", or gives the call's number and arguments, and then the stack pointer and the
// program counter. The number is -1 outside a call, and the two are 0 for a thread that has ended.
bool RollCall::ask_kernel(pid_t thread) {
    const std::filesystem::path path = fmt::format("/proc/{}/task/{}/syscall", process_, thread);
    std::istringstream text;
    try {
        text.str(read_file(path));
    } catch (const Error&) {
        std::error_code unknown;
        return !exists(path, unknown) && !unknown;
    }
    const std::vector<std::string> words{std::istream_iterator<std::string>(text), {}};
    if (words.size() < 3)
        return false;
    const std::uint64_t counter = std::stoull(words.back(), nullptr, 16);
    found_(counter);
    stacks_[thread] = std::stoull(words.end()[-2], nullptr, 16);
    return words.front() != "-1" || counter == 0;
}

bool RollCall::is_complete() {
    std::erase_if(missing_, [&](const auto& each) { return ask_kernel(each.first); });
    // A thread that waits in a function with no frame has its return address nowhere in memory.
    if (missing_.empty() && !host::entry_rule.return_address)
        for (const Registers& registers : last_registers(process_))
            for (const std::uint64_t address : {registers.ip, registers.link})
                found_(address);
    return missing_.empty();
}

} // namespace halo
