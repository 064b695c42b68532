// With the argument "fork", each few milliseconds of work are done by a child of their own.

#include "large.h"

#include <sys/wait.h>
#include <unistd.h>

enum { REQUEST = 200 };

__attribute__((noinline, optnone)) int serve_request(void) {
    for (int i = 0; i < REQUEST; ++i) {
        const int question = ask();
        if (question < 0)
            return 1;
        round_upward(question / ROUND == 1);
        answer(question, work(question));
    }
    return 0;
}

int main(int count, char** arguments) {
    (void)arguments;
    for (int status = 0; status == 0;) {
        if (count == 1)
            status = serve_request();
        else if (fork() == 0)
            _exit(serve_request());
        else if (wait(&status) < 0 || !WIFEXITED(status))
            return 1;
    }
    return 0;
}
