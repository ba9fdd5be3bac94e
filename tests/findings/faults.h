/* PROGRAM FINDING planted|mended: a loop with the fault of that name, or with its remedy. The file
 * that includes this has the runtime. Ranks meet through a ring of pipes. */
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BUFFER_SIZE (16 << 20)
#define RANKS 4

enum stream {
    MAIN,
    SIDE
};

/* Returns how many times longer than on a CPU the loops should be. */
static int set_up(void);
static void push(const char *range);
static void pop(void);
/* Work that takes the whole device about that long, in one workgroup or in enough. */
static void launch(int microseconds, bool in_one_group);
static void launch_in_batch(int count, int microseconds);
static void upload(enum stream stream, size_t bytes, bool is_pinned);
static void hold_until_now_in(enum stream held, enum stream other);
static void wait_for_device(void);
static void *allocate(void);
static void release(void *memory);

/* If it may: other programs on these cores would plant faults of their own. */
static inline void go_first(int priority)
{
    struct sched_param wish = {priority};
    sched_setscheduler(0, priority ? SCHED_RR : SCHED_OTHER, &wish);
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void launch_bound(int round, bool is_mended)
{
    (void)round;
    if (is_mended)
        launch_in_batch(20, 1);
    for (int i = 0; i < 20 && !is_mended; i++) {
        for (double begin = now_us(); now_us() < begin + 50;) /* as an interpreter does */
            ;
        launch(1, false);
    }
}

static void host_work(int round, bool is_mended)
{
    (void)round;
    push("prepare");
    usleep(is_mended ? 200 : 5000);
    pop();
    launch(1500, false);
    if (!is_mended)
        wait_for_device();
}

static void synchronisation(int round, bool is_mended)
{
    (void)round;
    for (int i = 0; i < 20; i++) {
        launch(20, false);
        if (!is_mended)
            wait_for_device();
    }
}

static void pageable_copies(int round, bool is_mended)
{
    (void)round;
    upload(MAIN, BUFFER_SIZE, is_mended);
    launch(500, false);
}

static void tiny_copies(int round, bool is_mended)
{
    (void)round;
    for (int i = 0; i < (is_mended ? 1 : 256); i++)
        upload(MAIN, is_mended ? 256 * 256 : 256, true);
    launch(300, false);
}

/* The mend uploads the next round's input meanwhile. */
static void serial_copies(int round, bool is_mended)
{
    (void)round;
    if (is_mended) {
        hold_until_now_in(MAIN, SIDE);
        hold_until_now_in(SIDE, MAIN);
    }
    upload(is_mended ? SIDE : MAIN, BUFFER_SIZE, true);
    launch(1500, false);
}

static void allocation(int round, bool is_mended)
{
    static void *memory;
    if (!round || !is_mended)
        memory = allocate();
    launch(500, false);
    wait_for_device();
    if (!is_mended)
        release(memory);
}

static void small_grids(int round, bool is_mended)
{
    (void)round;
    launch(300, !is_mended);
}

/* The first step is slow in both. */
static void slow_steps(int round, bool is_mended)
{
    char name[32];
    snprintf(name, sizeof name, "step %d", round);
    push(name);
    launch(round % 8 || (round && is_mended) ? 1500 : 15000, false);
    wait_for_device();
    pop();
}

/* On the host, since the ranks share one device. */
static void rank_imbalance(int round, bool is_mended)
{
    const char *rank = getenv("RANK");
    char token = (char)round;
    push("prepare");
    usleep(is_mended ? 2000 : rank && *rank == '1' ? 8000 : 0);
    pop();
    launch(20, false);
    push("barrier");
    for (int hop = 1; hop < RANKS; hop++)
        if (write(STDOUT_FILENO, &token, 1) != 1 || read(STDIN_FILENO, &token, 1) != 1)
            exit(1);
    pop();
}

#define FAULT(name) \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play_round)(int round, bool is_mended);
    } faults[] = {FAULT(launch_bound),    FAULT(host_work),   FAULT(synchronisation),
                  FAULT(pageable_copies), FAULT(tiny_copies), FAULT(serial_copies),
                  FAULT(allocation),      FAULT(small_grids), FAULT(slow_steps),
                  FAULT(rank_imbalance)};
    for (size_t i = 0; argc == 3 && i < sizeof faults / sizeof *faults; i++) {
        if (strcmp(argv[1], faults[i].name) != 0)
            continue;
        int rounds = 20 * set_up();
        launch(1, false); /* these load the kernel */
        launch(1, true);
        wait_for_device();
        for (int round = 0; round < rounds; round++)
            faults[i].play_round(round, !strcmp(argv[2], "mended"));
        wait_for_device();
        return 0;
    }
    return 2;
}
