/* A program of equal steps, on any runtime. A step is a range with three launches of `often`, one
 * of `seldom`, a fill of 1024 bytes and a wait. The words:
 *
 *   steps:N, until:MS   so many steps, or steps for that long
 *   once                a launch of `once`
 *   huge                a launch of `often` that, on HIP, is as long as a thousand others
 *   on, off             switches the recording, and prints the time before and after
 *   nap                 2 ms, which is longer than a gap needs to be
 *   spin:US, load:US    host work for that long; the second is a range
 *   wait                a fill and a wait
 *   fork                a child makes a mark
 *   kill, _exit         ends that way
 *
 * At its end it prints how many steps it made. */
#ifndef TESTS_LIGHT_STEADY_H
#define TESTS_LIGHT_STEADY_H

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../src/compat/roctx/include/roctracer/roctx.h"

#define FILL_BYTES 1024

enum kernel {
    OFTEN,
    SELDOM,
    ONCE,
    HUGE_OFTEN
};

static void launch(enum kernel kernel);
static void fill_and_wait(void);
static void switch_recording(int is_on);

static long steps;

static long long boot_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void step(void)
{
    roctxRangePushA("step");
    for (int i = 0; i < 4; i++)
        launch(i < 3 ? OFTEN : SELDOM);
    fill_and_wait();
    roctxRangePop();
    steps++;
}

static void print_steps(void)
{
    printf("made steps=%ld\n", steps);
    fflush(stdout);
}

static void run_child(void)
{
    if (!fork()) {
        roctxMarkA("child");
        usleep(1000);
        _exit(0);
    }
    wait(NULL);
}

static void obey(const char *word)
{
    long number = strchr(word, ':') ? strtol(strchr(word, ':') + 1, NULL, 10) : 0;
    long long begin = boot_ns();
    if (!strncmp(word, "steps:", 6)) {
        while (number--)
            step();
    } else if (!strncmp(word, "until:", 6)) {
        for (; boot_ns() < begin + number * 1000000; usleep(500))
            step();
    } else if (!strcmp(word, "on") || !strcmp(word, "off")) {
        switch_recording(!strcmp(word, "on"));
        printf("%s before=%lld after=%lld\n", word, begin, boot_ns());
    } else if (!strcmp(word, "once")) {
        launch(ONCE);
    } else if (!strcmp(word, "huge")) {
        launch(HUGE_OFTEN);
    } else if (!strcmp(word, "nap")) {
        usleep(2000);
    } else if (!strncmp(word, "spin:", 5)) {
        while (boot_ns() < begin + number * 1000)
            continue;
    } else if (!strncmp(word, "load:", 5)) {
        roctxRangePushA("load");
        usleep((useconds_t)number);
        roctxRangePop();
    } else if (!strcmp(word, "wait")) {
        fill_and_wait();
    } else if (!strcmp(word, "fork")) {
        run_child();
    } else if (!strcmp(word, "kill")) {
        print_steps();
        raise(SIGKILL);
    } else {
        print_steps();
        _exit(strcmp(word, "_exit") ? 2 : 0);
    }
}

static int obey_all(char **words)
{
    while (*++words)
        obey(*words);
    print_steps();
    return 0;
}

#endif
