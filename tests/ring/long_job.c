/* Makes a known number of events, as back ends would: `long-job STEPS [NAME=NUMBER...]`.
 * Each of `threads` makes STEPS steps of 5 events, and a sample. The `children` do that one after
 * the other. With `foreign`, work goes through a vendor's buffers. Around all that are 5 events
 * that begin at once, in threads that then do nothing. It says "made", and with `waits` reads a
 * line before those end; if that is "again", it first makes the steps once more. With `hangs`, one
 * more launch never ends. Children end by the signal `dies`. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/backend.h"
#include "agent/sampling.h"
#include "format/clock.h"

#define MAX_THREADS 16
#define QUEUED 7 /* kernels that end only after later ones were launched */

struct vendor_record {
    uint32_t tag;
    uint32_t unused;
    uint64_t begin, end, launch, name;
};

struct vendor_buffer {
    struct vendor_record *records;
    size_t count, capacity;
};

static char **words;
static long steps, first_step;
static uint32_t layout;
static uint64_t early_launch;
static sem_t has_begun, may_end;
static struct gp_function launcher = {"launch", GP_API_HIP, GP_FUNCTION_LAUNCHES, 0, 0, NULL, 0};
static struct gp_function waiter = {"wait", GP_API_HIP, GP_FUNCTION_WAITS, 0, 0, NULL, 0};

static long option(const char *name)
{
    for (char **word = words; *word; word++)
        if (!strncmp(*word, name, strlen(name)))
            return strtol(*word + strlen(name) + 1, NULL, 10);
    return 0;
}

static struct gp_work kernel(const char *name)
{
    return (struct gp_work){
        .work_class = GP_WORK_KERNEL, .api = GP_API_HIP, .name = gp_name_id(name)};
}

static uint64_t launch(const struct gp_work *work)
{
    uint64_t id = gp_new_id();
    gp_call_enter(&launcher, id, NULL);
    gp_work_launched(work, id);
    gp_call_return(0);
    return id;
}

static void define_layout(void)
{
    struct gp_foreign_layout vendor = {.api = GP_API_HIP, .kind_count = 1};
    struct gp_foreign_kind *kind = &vendor.kinds[0];
    *kind = (struct gp_foreign_kind){.tag = 1, sizeof(struct vendor_record), GP_WORK_KERNEL};
    const int fields[] = {GP_FOREIGN_BEGIN, GP_FOREIGN_END, GP_FOREIGN_LAUNCH, GP_FOREIGN_NAME};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        kind->fields[fields[i]].offset = (uint16_t)((1 + i) * sizeof(uint64_t));
        kind->fields[fields[i]].size = sizeof(uint64_t);
    }
    layout = gp_define_layout(&vendor);
    gp_define_alias(1, "solve");
}

static void complete(const struct gp_work *work, uint64_t id, struct vendor_buffer *buffer)
{
    if (!layout) {
        uint64_t now = gp_boot_ns();
        gp_work_done(work, id, now - 1, now);
        return;
    }
    if (buffer->count == buffer->capacity) {
        if (buffer->records)
            gp_foreign_seal(buffer->records, buffer->count * sizeof *buffer->records);
        size_t size;
        enum gp_loss_cause why_not;
        buffer->records = gp_foreign_open(layout, &size, &why_not);
        if (!buffer->records)
            abort();
        buffer->count = 0;
        buffer->capacity = size / sizeof *buffer->records / 32; /* sealed early, as by a flush */
    }
    struct vendor_record *record = &buffer->records[buffer->count++];
    uint64_t now = gp_ticks();
    *record = (struct vendor_record){0, 0, now - 1, now, id, 1};
    __atomic_store_n(&record->tag, 1, __ATOMIC_RELEASE);
}

/* It does not compress, so few events fill a ring. */
static void mark_noise(uint64_t *seed)
{
    char text[64 + 1] = "";
    for (size_t i = 0; i + 1 < sizeof text; i++) {
        *seed = *seed * 6364136223846793005 + 1;
        text[i] = (char)('a' + (*seed >> 60));
    }
    gp_mark(GP_DOMAIN_ROCTX, text);
}

static void *make_steps(void *unused)
{
    struct gp_work work = kernel("solve");
    struct vendor_buffer buffer = {0};
    uint64_t queue[QUEUED] = {0}, seed = gp_ticks();
    for (long step = first_step; step < first_step + steps; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %ld", step);
        gp_range_push(GP_DOMAIN_ROCTX, name);
        uint64_t range = gp_new_id();
        gp_range_start(GP_DOMAIN_ROCTX, "loose", range);
        if (queue[step % QUEUED])
            complete(&work, queue[step % QUEUED], &buffer);
        queue[step % QUEUED] = launch(&work);
        mark_noise(&seed);
        gp_kernel_sampled(&(struct gp_sample){.api = GP_API_HIP, .count = 1}, gp_boot_ns(), 0, 0);
        gp_range_stop(range);
        gp_range_pop(GP_DOMAIN_ROCTX);
    }
    for (size_t i = 0; i < QUEUED; i++)
        if (queue[i])
            complete(&work, queue[i], &buffer);
    return unused;
}

static void work_in_threads(void)
{
    pthread_t others[MAX_THREADS];
    long count = option("threads") - 1, started = 0;
    while (started < count && started < MAX_THREADS)
        pthread_create(&others[started++], NULL, make_steps, NULL);
    make_steps(NULL);
    while (started)
        pthread_join(others[--started], NULL);
    first_step += steps;
}

static void work(void)
{
    for (long i = 0; i < option("children"); i++) {
        pid_t child = fork();
        if (!child) {
            work_in_threads();
            raise((int)option("dies"));
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    if (!option("children"))
        work_in_threads();
    puts("made");
    fflush(stdout);
}

static void *idle(void *unused)
{
    gp_name_thread((uint32_t)gettid(), "idler");
    struct gp_work early = kernel("early"), stuck = kernel("stuck");
    early_launch = launch(&early);
    if (option("hangs"))
        launch(&stuck);
    gp_call_enter(&waiter, 0, NULL);
    sem_post(&has_begun);
    sem_wait(&may_end);
    gp_call_return(0);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    steps = strtol(argv[1], NULL, 10);
    words = argv + 2;
    if (option("foreign"))
        define_layout();
    gp_range_push(GP_DOMAIN_ROCTX, "whole run");
    uint64_t range = gp_new_id();
    gp_range_start(GP_DOMAIN_ROCTX, "epoch", range);
    pthread_t idler;
    pthread_create(&idler, NULL, idle, NULL);
    sem_wait(&has_begun);
    struct gp_work early = kernel("early");
    gp_work_done(&early, early_launch, gp_boot_ns(), gp_boot_ns());
    char line[16];
    do
        work();
    while (option("waits") && fgets(line, sizeof line, stdin) && !strcmp(line, "again\n"));
    sem_post(&may_end);
    pthread_join(idler, NULL);
    gp_range_stop(range);
    gp_range_pop(GP_DOMAIN_ROCTX);
    return 0;
}
