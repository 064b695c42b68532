#include "store/orders.hpp"

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/kernel_facts.hpp"
#include "base/log.hpp"

#include <unistd.h>

#include <algorithm>

namespace halo {
namespace {

namespace fs = std::filesystem;

const std::string paused = "paused";
const std::string reverted = "reverted.";
const std::string all_reverted = reverted + "all";
const std::string process_reverted = reverted + "process.";

std::string of_program(const std::string& exe) {
    return reverted + "program." + digest(exe);
}

std::string of_pid(pid_t pid) {
    return fmt::format("{}{}.", process_reverted, pid);
}

/// Empty if the process is gone.
std::string of_process(pid_t pid) try {
    const std::string boot = read_file("/proc/sys/kernel/random/boot_id");
    return fmt::format("{}{:.2f}.{}", of_pid(pid), times_of(pid).started.count(),
                       boot.substr(0, boot.find('\n')));
} catch (const Error&) {
    return "";
}

bool has_lapsed(const std::string& order) {
    return order.starts_with(process_reverted) &&
           order != of_process(static_cast<pid_t>(std::strtol(&order[process_reverted.size()], nullptr, 10)));
}

} // namespace

Orders::Orders(fs::path state_directory, bool keeps_pause)
    : directory_(std::move(state_directory)), keeps_pause_(keeps_pause), standing_(recorded()) {
    if (std::erase_if(standing_, has_lapsed) != 0)
        record();
}

std::set<std::string> Orders::recorded() const {
    std::set<std::string> names;
    for (const fs::path& file : fs::directory_iterator(directory_))
        if (const std::string name = file.filename();
            name.starts_with(reverted) || (name == paused && keeps_pause_))
            names.insert(name);
    return names;
}

void Orders::record() try {
    for (const std::string& order : recorded())
        if (!standing_.contains(order))
            fs::remove(directory_ / order);
    for (const std::string& order : standing_)
        if (order != paused || keeps_pause_)
            Descriptor::open(directory_ / order, O_RDONLY | O_CREAT | O_NOFOLLOW);
    check(fsync(Descriptor::open(directory_).get()), "sync the state directory");
    trouble_.reset();
} catch (const std::runtime_error& error) {
    const std::string text =
        fmt::format("the last pause, revert or resume will not outlast a restart: {}", error.what());
    if (!std::exchange(trouble_, text))
        log::warning("{}", text);
}

void Orders::mend() {
    if (trouble_)
        record();
}

void Orders::add(std::string order) {
    const bool is_for_the_file = order != paused || keeps_pause_;
    if (standing_.insert(std::move(order)).second && is_for_the_file)
        record();
}

void Orders::pause() {
    add(paused);
}

void Orders::revert_all() {
    add(all_reverted);
}

void Orders::revert_program(const std::string& exe) {
    add(of_program(exe));
}

void Orders::revert_process(pid_t pid) {
    std::string order = of_process(pid);
    if (order.empty())
        throw Error("process {} has ended", pid);
    std::erase_if(standing_, has_lapsed);
    add(std::move(order));
}

void Orders::resume() {
    if (!std::exchange(standing_, {}).empty())
        record();
}

bool Orders::is_paused() const {
    return standing_.contains(paused);
}

bool Orders::has_reverts() const {
    return std::ranges::any_of(
        standing_, [](const std::string& order) { return order != paused && !has_lapsed(order); });
}

bool Orders::is_reverted(pid_t pid, const std::string& exe) const {
    if (standing_.empty())
        return false;
    const auto next = standing_.lower_bound(of_pid(pid));
    return standing_.contains(all_reverted) || standing_.contains(of_program(exe)) ||
           (next != standing_.end() && next->starts_with(of_pid(pid)) && standing_.contains(of_process(pid)));
}

} // namespace halo
