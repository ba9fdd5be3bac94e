/* A program that launches numbered kernels as its arguments say, on any runtime. Kernel N has N
 * work-items and lies in a range named N. The words:
 *
 *   launch, wait                 one kernel; wait for all
 *   start, stop, resume, pause   roctracer's and rocTX's switches
 *   line                         says "waiting", and reads a line
 *   until:MS                     a kernel each millisecond, for that long
 *
 * Each launch prints its number and the time before and after it. */
#ifndef TESTS_WINDOWS_PACED_H
#define TESTS_WINDOWS_PACED_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../src/compat/roctx/include/roctracer/roctx.h"
#include "switches.h"

static void launch_kernel(unsigned work_items);
static void wait_for_kernels(void);

static long long boot_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void launch_next(void)
{
    static unsigned count;
    char name[16];
    snprintf(name, sizeof name, "%u", ++count);
    long long before = boot_ns();
    roctxRangePushA(name);
    launch_kernel(count);
    roctxRangePop();
    printf("launch %u %lld %lld\n", count, before, boot_ns());
}

static void await_line(void)
{
    puts("waiting");
    fflush(stdout);
    for (int next = 0; next != EOF && next != '\n';)
        next = getchar();
}

/* False for a word that it does not know. */
static int obey(const char *word)
{
    if (!strcmp(word, "launch"))
        launch_next();
    else if (!strcmp(word, "wait"))
        wait_for_kernels();
    else if (!strcmp(word, "start"))
        roctracer_start();
    else if (!strcmp(word, "stop"))
        roctracer_stop();
    else if (!strcmp(word, "resume"))
        printf("returned %d\n", roctxProfilerResume(0));
    else if (!strcmp(word, "pause"))
        printf("returned %d\n", roctxProfilerPause(0));
    else if (!strcmp(word, "line"))
        await_line();
    else if (!strncmp(word, "until:", 6))
        for (long long end = boot_ns() + strtol(word + 6, NULL, 10) * 1000000; boot_ns() < end;
             usleep(1000))
            launch_next();
    else
        return 0;
    return 1;
}

#endif
