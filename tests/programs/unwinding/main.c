// A C program that has no unwinder until it first needs one. In phase 1 that happens again and again, each
// time in a fresh child, with new code on the stack. With an argument it loads one at once, and unloads it in
// phase 1.

#include "../subject.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum Event { BACKTRACE, CANCEL, EXIT, THROW, NOTHING };

static enum Event event = NOTHING;
static int current;
static uint64_t result;
static sem_t inside;
static void (*throw_value)(uint64_t);

static void clean_up(void* weight) {
    result = result * 3 + (uintptr_t)weight;
}

static void* outermost_frame(void) {
    void* frames[32];
    return frames[backtrace(frames, 32) - 1];
}

APART static void happen(uint64_t value) {
    result = value;
    pthread_cleanup_push(clean_up, (void*)1);
    if (event == BACKTRACE)
        result = (uintptr_t)outermost_frame();
    else if (event == EXIT)
        pthread_exit(NULL);
    else if (sem_post(&inside) == 0)
        pause();
    pthread_cleanup_pop(0);
}

APART uint64_t work(int question) {
    const uint64_t value = churn(event != NOTHING, question);
    if (event == THROW)
        throw_value(value);
    if (event != NOTHING)
        happen(value);
    return value + 1;
}

static void call_work(void) {
    work(current);
}

static void do_nothing(void) {}

static pthread_once_t once = PTHREAD_ONCE_INIT;

// Only an unwinder that gets through work() runs libc's own cleanup, without which `once` stays taken.
static void* body(void* unused) {
    pthread_cleanup_push(clean_up, (void*)2);
    pthread_once(&once, call_work);
    pthread_cleanup_pop(0);
    return unused;
}

APART static uint64_t unwind(void) {
    if (event == BACKTRACE) {
        call_work();
        return result == (uintptr_t)outermost_frame();
    }
    if (event == THROW) {
        void* plugin = dlopen("./thrower.so", RTLD_NOW);
        throw_value = (void (*)(uint64_t))dlsym(plugin, "throw_value");
        return ((uint64_t (*)(void (*)(void)))dlsym(plugin, "catch_value"))(call_work);
    }
    pthread_t thread;
    sem_init(&inside, 0, 0);
    pthread_create(&thread, NULL, body, NULL);
    if (event == CANCEL && sem_wait(&inside) == 0)
        pthread_cancel(thread);
    pthread_join(thread, NULL);
    alarm(5);
    pthread_once(&once, do_nothing);
    return result;
}

static uint64_t work_or_unwind(int question) {
    static uint64_t* shared;
    int status = 0;
    if (question / ROUND != 1 || question % 32 >= NOTHING)
        return work(question);
    if (!shared)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0) {
        current = question;
        event = question % 32;
        *shared = unwind();
        _exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        _exit(10 + question % 32);
    return *shared;
}

static void* unwinder;

static uint64_t work_or_unload(int question) {
    if (question >= ROUND && unwinder && dlclose(unwinder) == 0)
        unwinder = NULL;
    return work(question);
}

int main(int argc, char** argv) {
    unwinder = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    serve_with(unwinder ? work_or_unload : work_or_unwind);
}
