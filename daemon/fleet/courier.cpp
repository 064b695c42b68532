#include "fleet/courier.hpp"

namespace halo::fleet {
namespace {

constexpr Seconds longest_idleness = 1min;

} // namespace

Courier::~Courier() {
    {
        const std::scoped_lock lock(mutex_);
        stop_ = true;
    }
    news_.notify_one();
    if (thread_.joinable())
        thread_.join();
}

void Courier::enqueue(std::function<void(Line&)> task) {
    if (!thread_.joinable())
        thread_ = std::thread(&Courier::serve, this);
    const std::scoped_lock lock(mutex_);
    tasks_.emplace_back(settings_, std::move(task));
    news_.notify_one();
}

void Courier::serve() {
    const auto has_news = [this] { return stop_ || !tasks_.empty(); };
    for (;;) {
        std::unique_lock lock(mutex_);
        if (!news_.wait_for(lock, longest_idleness, has_news)) {
            line_.hang_up();
            news_.wait(lock, has_news);
        }
        if (stop_)
            return;
        const auto [settings, task] = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        line_.configure(settings);
        task(line_);
    }
}

} // namespace halo::fleet
