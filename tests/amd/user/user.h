/* What the test programs share. They print a line for each piece of work that they ask for, which
 * truth.py joins with the simulator's log. */
#ifndef AMD_USER_H
#define AMD_USER_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../require.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

/* Opens a range named after `number`, if the process has rocTX. */
static inline void push_range(unsigned number)
{
    char name[32];
    snprintf(name, sizeof name, "ask%u", number);
    int (*push)(const char *) = (int (*)(const char *))dlsym(RTLD_DEFAULT, "roctxRangePushA");
    if (push)
        push(name);
}

static inline void pop_range(void)
{
    int (*pop)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "roctxRangePop");
    if (pop)
        pop();
}

/* `what` describes the work; the rest, the call in range `number` that asked for it. */
static inline void print_ask(const char *what, unsigned number, const char *call, int device,
                             int stream)
{
    printf("%s range=ask%u call=%s tid=%d device=%d stream=%d\n", what, number, call, gettid(),
           device, stream);
}

static inline uint64_t dispatches_done(void)
{
    return ((uint64_t(*)(void))dlsym(RTLD_DEFAULT, "kfdsim_dispatches_done"))();
}

/* Runs the scenarios that the arguments name. The table ends with an empty row. */
static inline int run_scenarios(const struct scenario *table, char **argv)
{
    alarm(115); /* the harness's timeout ends only gpuprof, not a program that hangs */
    setvbuf(stdout, NULL, _IOLBF, 0);
    while (*++argv) {
        const struct scenario *one = table;
        while (one->name && strcmp(one->name, *argv) != 0)
            one++;
        REQUIRE(one->name);
        one->run();
    }
    puts("ok");
    return 0;
}

#endif
