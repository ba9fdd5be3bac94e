/* Uses the agent's pages and workers as a back end would, and prints what it sees:
 * `services pages|worker`. With OLD_KERNEL set, madvise refuses to wipe pages at a fork. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/backend.h"
#include "format/clock.h"

#define PATIENCE_NS (60 * GP_NS_PER_S)

static _Atomic int asked_rounds, is_held, blocks_signals;
static sem_t ticked, released;

int madvise(void *addr, size_t len, int advice)
{
    if (advice == MADV_WIPEONFORK && getenv("OLD_KERNEL")) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_madvise, addr, len, advice);
}

static void say(const char *what, long value)
{
    dprintf(STDOUT_FILENO, "%s=%ld\n", what, value);
}

static void in_child(void (*run)(void))
{
    pid_t child = fork();
    if (!child) {
        run();
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* ---- Pages ---- */

static const size_t sizes[] = {1, 4096, 100001};
static uint8_t *pages[sizeof sizes / sizeof *sizes];

static void count_and_set_bytes(void)
{
    long set = 0;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (size_t j = 0; j < sizes[i]; j++)
            set += pages[i][j] != 0;
        memset(pages[i], 0xff, sizes[i]);
    }
    say("set", set);
}

static void count_in_two_generations(void)
{
    count_and_set_bytes();
    in_child(count_and_set_bytes);
}

static void use_pages(void)
{
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        pages[i] = gp_map_own_pages(sizes[i]);
    count_and_set_bytes();
    in_child(count_in_two_generations);
    count_and_set_bytes();
}

/* ---- Workers ---- */

static void serve(bool was_asked)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    blocks_signals = sigismember(&blocked, SIGTERM);
    if (is_held)
        sem_wait(&released);
    asked_rounds += was_asked;
}

static void tick(bool was_asked)
{
    if (!was_asked)
        sem_post(&ticked);
}

static struct gp_worker server = {.name = "server", .work = serve};
static struct gp_worker ticker = {.name = "ticker", .period_ns = GP_NS_PER_MS, .work = tick};

static void start_and_ask(void)
{
    asked_rounds = 0;
    say("answered_unstarted", gp_ask_worker(&server, 0));
    say("errors", gp_start_worker(&server) + gp_start_worker(&server));
    for (int i = 0; i < 100; i++)
        gp_ask_worker(&server, PATIENCE_NS);
    say("rounds", asked_rounds);
}

static void use_workers(void)
{
    sem_init(&ticked, 0, 0);
    sem_init(&released, 0, 0);
    start_and_ask();
    in_child(start_and_ask);
    say("blocks_signals", blocks_signals);

    is_held = true;
    errno = EDOM;
    bool answered = gp_ask_worker(&server, GP_NS_PER_MS);
    say("keeps_errno", errno == EDOM);
    say("answered_held", answered);
    is_held = false;
    sem_post(&released);
    say("answered_released", gp_ask_worker(&server, UINT64_MAX));

    gp_start_worker(&ticker);
    say("ticks", !sem_wait(&ticked) + !sem_wait(&ticked));
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "pages"))
        use_pages();
    else
        use_workers();
    return 0;
}
