/* The worker that samples a process, from its start or fork to its end. */
#include "backends/host/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define PERIOD_NS (20 * GP_NS_PER_MS)
#define AT_ONCE 1
#define PATIENCE_NS GP_NS_PER_S
#define NAP_NS 100000
#define ROUNDS_BETWEEN_CHECKS 16

struct gp_sampler *gp_sampler;
uint64_t gp_host_interval_ns;

static void work(bool was_asked);
static void outlive_worker(bool was_asked);

static struct gp_worker worker = {.name = "gpuprof-host", .work = work};
static struct gp_worker heir = {
    .name = "gpuprof-heir", .period_ns = PERIOD_NS, .work = outlive_worker};
static pthread_key_t main_key;

static const struct gp_host_method *choose_method(void)
{
    int error = gp_leave_descriptors();
    gp_sampler->has_own_descriptors = !error;
    if (!error && !(error = gp_perf_method.start()))
        return &gp_perf_method;
    if (gp_timer_method.start()) {
        gp_notice(GP_MISSING, GP_HOST_SOURCE,
                  "the host is not sampled: perf events cannot be used (%s), nor can a timer's "
                  "signal; " GP_PERF_REMEDY,
                  strerror(error));
        return NULL;
    }
    return &gp_timer_method;
}

static void check_threads(void)
{
    for (size_t i = 0; i < gp_sampler->thread_count; i++) {
        struct gp_thread *thread = &gp_sampler->threads[i];
        thread->has_stale_name = true;
        if (thread->tid && (!thread->is_watched || gp_sampler->method == &gp_timer_method))
            gp_check_for_silence(thread);
    }
}

/* False if there is no more to do. */
static bool run_round(bool is_last)
{
    bool goes_on = gp_sampler->method->collect(is_last);
    bool checks = is_last || gp_sampler->round % ROUNDS_BETWEEN_CHECKS == 0;
    if (goes_on && (checks || !gp_sampler->knows_all_threads || gp_sampler->main_has_left))
        goes_on = gp_update_threads();
    if (checks)
        check_threads();
    if (is_last)
        gp_check_for_brief_threads();
    gp_sampler->round++;
    return goes_on;
}

static void work(bool was_asked)
{
    if (!gp_sampler->worker_thread) {
        gp_sampler->worker_thread = (pid_t)syscall(SYS_gettid);
        gp_sampler->explained_ns = gp_read_clock(CLOCK_PROCESS_CPUTIME_ID);
        gp_sampler->method = choose_method();
    }
    const struct gp_host_method *method = gp_sampler->method;
    bool leaves = was_asked && gp_sampler->must_leave;
    bool goes_on = method && run_round(was_asked) && !leaves;
    while (goes_on && method->wait && !gp_sampler->askers) {
        method->wait();
        goes_on = run_round(false);
    }
    worker.period_ns = method && method->wait ? GP_NS_PER_MS : PERIOD_NS;
    if (goes_on)
        return;
    for (size_t i = 0; i < gp_sampler->thread_count; i++)
        if (gp_sampler->threads[i].tid)
            gp_release_thread(&gp_sampler->threads[i]);
    gp_retire_worker(&worker);
}

static bool ask_worker(void)
{
    gp_sampler->askers++;
    if (gp_sampler->method && gp_sampler->method->wake)
        gp_sampler->method->wake();
    bool has_answered = gp_ask_worker(&worker, PATIENCE_NS);
    gp_sampler->askers--;
    return has_answered;
}

static void flush(void)
{
    int saved_errno = errno;
    if (gp_sampler->method && gp_read_clock(CLOCK_PROCESS_CPUTIME_ID) >= gp_host_interval_ns &&
        !ask_worker())
        gp_lose_samples(1); /* at least */
    errno = saved_errno;
}

static void flush_at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    flush();
}

/* Once the main thread has called pthread_exit, the last thread to end runs the exit handlers. That
 * must not be the worker, which lacks the program's descriptors. */
static void outlive_worker(bool was_asked)
{
    (void)was_asked;
    if (gp_sampler->worker_thread && syscall(SYS_tgkill, getpid(), gp_sampler->worker_thread, 0))
        gp_retire_worker(&heir);
}

static void main_leaves(void *unused)
{
    (void)unused;
    gp_start_worker(&heir);
    gp_sampler->main_has_left = true;
}

static void start_worker(void)
{
    worker.period_ns = AT_ONCE;
    int error = gp_start_worker(&worker);
    if (error == EINVAL)
        gp_notice(GP_NOTE, GP_HOST_SOURCE,
                  "a process that makes a PID namespace is sampled no further; its children are");
    else if (error)
        gp_notice(GP_MISSING, GP_HOST_SOURCE,
                  "the host is not sampled: no thread can be started (%s); raise 'ulimit -u'",
                  strerror(error));
    pthread_setspecific(main_key, error ? NULL : &main_key);
}

static void start_in_process(void)
{
    int saved_errno = errno;
    start_worker();
    gp_before_image_ends(flush);
    errno = saved_errno;
}

/* Linux counts a thread for a little longer than it can be signalled, hence the last nap. */
static bool wait_for_end(pid_t tid)
{
    bool has_ended = false;
    for (uint64_t end_ns = gp_boot_ns() + PATIENCE_NS; !has_ended && gp_boot_ns() < end_ns;) {
        has_ended = syscall(SYS_tgkill, getpid(), tid, 0);
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL); /* not cancellable */
    }
    return has_ended;
}

/* Any caller but the main thread would not be alone anyway. */
static bool leave(void)
{
    if (worker.owner != syscall(SYS_gettid))
        return false;
    gp_sampler->must_leave = true;
    ask_worker();
    bool has_ended = !worker.owner && wait_for_end(gp_sampler->worker_thread);
    if (!has_ended)
        gp_notice(GP_MISSING, GP_HOST_SOURCE,
                  "the sampling thread did not make way in time for unshare or setns, and sampling "
                  "may have stopped; record without --host-sampling if the call failed");
    return has_ended;
}

static void come_back(void)
{
    gp_sampler->must_leave = gp_sampler->knows_all_threads = false;
    gp_sampler->worker_thread = 0;
    gp_sampler->round = gp_sampler->released_count = 0;
    start_worker();
    ask_worker();
}

void gp_start_sampler(uint64_t interval_ns)
{
    gp_host_interval_ns = interval_ns;
    gp_sampler = gp_map_own_pages(sizeof *gp_sampler);
    if (!gp_sampler || pthread_key_create(&main_key, main_leaves)) {
        gp_notice(GP_MISSING, GP_HOST_SOURCE, "the host is not sampled: out of memory");
        return;
    }
    static const struct gp_companion companion = {leave, come_back};
    gp_set_companion(&companion);
    pthread_atfork(NULL, NULL, start_in_process);
    on_exit(flush_at_exit, NULL);
    start_in_process();
    ask_worker(); /* so that the program's first work is seen */
}
