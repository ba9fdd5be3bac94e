/* The thread that has CUPTI fill in device times. All flushes are made here, so that whoever asks
 * for one can stop waiting, and may do so from a signal handler. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "backends/cuda/parts.h"
#include "format/clock.h"

#define MILLISECOND ((int64_t)GP_NS_PER_MS)
#define SECOND ((int64_t)GP_NS_PER_S)

#define PERIOD (100 * MILLISECOND)
#define BUFFER_LIFETIME (500 * MILLISECOND)
#define PATIENCE (5 * SECOND)

/* Flushes after synchronising calls may take one part in SHARE of the time, after a first BURST. */
#define SHARE 2000
#define BURST (10 * MILLISECOND)
#define SHORT_PATIENCE (50 * MILLISECOND)

static _Atomic pid_t owner; /* a fork inherits the exit handler, but not the thread */
static _Atomic uint32_t requested, served;
static _Atomic bool exiting;
static _Atomic int64_t paid_off_at; /* when the share has covered all such flushes so far */

static int64_t now(void)
{
    return (int64_t)gp_boot_ns();
}

static void wait_for_change(_Atomic uint32_t *word, uint32_t value, int64_t duration)
{
    struct timespec timeout = {duration / SECOND, duration % SECOND};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &timeout);
}

static void announce_change(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* False until cuInit, from inside which we are started, has finished. */
static bool define_devices(void)
{
    int count = 0;
    if (gp_cuda.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        return false;
    for (int number = 0; number < count; number++) {
        struct gp_cuda_device device;
        if (gp_cuda_describe_device(number, &device))
            gp_define_device(GP_API_CUDA, number, device.name, device.identity);
    }
    return true;
}

/* A forced flush gives up on the times of work that still runs, so it is only for the end. */
static void flush(bool forced)
{
    gp_cuda.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    size_t dropped = 0;
    gp_cuda.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (dropped)
        gp_count_loss(GP_LOSS_VENDOR, dropped);
    gp_cuda_look_for_takeover();
    gp_cuda_close_idle_buffers(forced ? UINT64_MAX : (uint64_t)(now() - BUFFER_LIFETIME));
}

static void *serve(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "gpuprof-cuda");
    gp_cuda_hide_thread();
    bool knows_devices = false;
    for (uint32_t previous = 0;;) {
        wait_for_change(&requested, previous, PERIOD);
        uint32_t request = atomic_load(&requested);
        bool is_exiting = atomic_load(&exiting);
        if (is_exiting && request == previous)
            continue; /* CUPTI may be gone, unless one of its callbacks is asking */
        knows_devices = knows_devices || define_devices();
        flush(is_exiting);
        atomic_store(&served, request);
        if (request != previous)
            announce_change(&served);
        previous = request;
    }
    return NULL;
}

/* False if it has not finished in time. */
static bool request_flush(int64_t patience)
{
    if (getpid() != atomic_load(&owner))
        return true;
    int saved_errno = errno;
    uint32_t request = atomic_fetch_add(&requested, 1) + 1;
    announce_change(&requested);
    int64_t deadline = now() + patience;
    bool finished = false;
    while (!finished && patience > 0) {
        uint32_t latest = atomic_load(&served);
        finished = (int32_t)(latest - request) >= 0;
        if (!finished)
            wait_for_change(&served, latest, patience);
        patience = deadline - now();
    }
    errno = saved_errno;
    return finished;
}

void gp_cuda_flush(void)
{
    request_flush(PATIENCE);
}

void gp_cuda_flush_if_affordable(void)
{
    int64_t begin = now();
    int64_t paid_off = atomic_load_explicit(&paid_off_at, memory_order_relaxed);
    if (paid_off - begin > BURST * SHARE && !atomic_load(&exiting))
        return;
    request_flush(SHORT_PATIENCE);
    atomic_store(&paid_off_at, (paid_off > begin ? paid_off : begin) + (now() - begin) * SHARE);
}

static void flush_at_exit(void)
{
    if (getpid() != atomic_load(&owner))
        return;
    atomic_store(&exiting, true);
    if (!request_flush(PATIENCE))
        gp_notice(GP_MISSING, GP_CUDA_SOURCE,
                  "CUPTI did not finish its last flush within %d s, so the latest kernels and "
                  "copies may lack their times; is the GPU hung?",
                  (int)(PATIENCE / SECOND));
}

bool gp_cuda_start_flushing(struct gp_cuda_failure *failure)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return gp_cuda_fail(failure, "raise the limit on threads (ulimit -u)",
                            "the thread that collects device times did not start: %s",
                            strerror(error));
    pthread_detach(thread);
    atomic_store(&owner, getpid());
    atexit(flush_at_exit);
    gp_before_image_ends(gp_cuda_flush);
    return true;
}
