#include "haloctl/show/top.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "haloctl/reach/ask.hpp"
#include "haloctl/show/top_view.hpp"
#include "haloctl/text/output.hpp"

#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <thread>

#define NCURSES_NOMACROS
#include <curses.h>

namespace halo {
namespace {

/// The terminal, for as long as this lives. ncurses also restores it on a signal, and reports a resize as a
/// key.
class Screen {
public:
    Screen() : has_colour_(wants_colour()) {
        std::setlocale(LC_CTYPE, "");
        if (!newterm(nullptr, stdout, stdin))
            throw Error("the terminal {} is unknown; set TERM, or use haloctl status", std::getenv("TERM"));
        cbreak();
        noecho();
        keypad(stdscr, true);
        curs_set(0);
        start_color();
        use_default_colors();
        for (const short colour : {COLOR_RED, COLOR_GREEN, COLOR_YELLOW})
            init_pair(colour, colour, -1);
    }
    Screen(const Screen&) = delete;
    ~Screen() { endwin(); }

    void draw(const std::vector<Line>& lines) const {
        erase();
        for (int row = 0; const auto& [text, style] : lines) {
            // Inserting, unlike adding, stops at the right margin.
            mvinsstr(row, 0, text.c_str());
            mvchgat(row++, 0, -1,
                    style == style::bold      ? A_BOLD
                    : style == style::dim     ? A_DIM
                    : style == style::reverse ? A_REVERSE
                                              : A_NORMAL,
                    has_colour_ ? colour_of(style) : 0, nullptr);
        }
        refresh();
    }

private:
    static short colour_of(std::string_view style) {
        return style == style::red      ? COLOR_RED
               : style == style::green  ? COLOR_GREEN
               : style == style::yellow ? COLOR_YELLOW
                                        : 0;
    }

    bool has_colour_;
};

/// ERR if none comes in time. A terminal that has hung up quits.
int next_key(Seconds wait) {
    timeout(static_cast<int>(std::max(wait / 1ms, 0.0)) + 1);
    const int key = getch();
    pollfd input{.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0 ? 'q' : key;
}

int rows_scrolled_by(int key) {
    constexpr int all = 1 << 24;
    switch (key) {
    case KEY_UP:
    case KEY_DOWN:
        return key == KEY_UP ? -1 : 1;
    case KEY_PPAGE:
    case KEY_NPAGE:
        return (key == KEY_PPAGE ? -LINES : LINES) / 4;
    case KEY_HOME:
    case KEY_END:
        return key == KEY_HOME ? -all : all;
    default:
        return 0;
    }
}

void show_live(const Arguments& arguments) {
    Status status = ask_status(arguments);
    std::string failure;
    const Screen screen;
    TopView view;
    for (unsigned frame = 1;; ++frame) {
        const Time due = Clock::now() + Seconds(arguments.delay);
        for (int key = 0; key != ' ' && key != '\n' && Clock::now() < due;) {
            screen.draw(failure.empty() ? view.lines(status, std::time(nullptr), LINES)
                                        : std::vector<Line>{{printable(failure), style::red}});
            key = frame == arguments.iterations ? 'q' : next_key(due - Clock::now());
            if (key == 'q')
                return;
            view.press(key);
            view.scrolled += rows_scrolled_by(key);
        }
        try {
            status = ask_status(arguments);
            failure.clear();
        } catch (const Error& error) {
            failure = error.what(); // The daemon may come back.
        }
    }
}

} // namespace

void top(const Arguments& arguments) {
    if (!arguments.json && is_smart_terminal(STDOUT_FILENO) && isatty(STDIN_FILENO))
        return show_live(arguments);
    for (unsigned frame = 1;; ++frame) {
        std::string text = arguments.json ? ask(arguments, "Status") : "";
        if (!arguments.json)
            for (const Line& line : TopView().lines(ask_status(arguments), std::time(nullptr), SIZE_MAX))
                text += line.text + '\n';
        print(text + '\n');
        if (frame == arguments.iterations)
            return;
        std::this_thread::sleep_for(Seconds(arguments.delay));
    }
}

} // namespace halo
