// Stands in for halo-worker. It ends as HOW says in the jobs for which WHEN holds, and leaves the others to
// the real worker in DIRECTORY. The size of the file `jobs` there counts them.

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef DIRECTORY
#define DIRECTORY "."
#define WHEN 1
#define HOW abort()
#endif

int main(int argc, char** argv) {
    (void)argc;
    const int jobs = open(DIRECTORY "/jobs", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (write(jobs, "+", 1) != 1)
        return 0;
    const off_t job = lseek(jobs, 0, SEEK_CUR);
    if (job > 0 && (WHEN))
        HOW;
    execv(DIRECTORY "/halo-worker", argv);
    return 0;
}
