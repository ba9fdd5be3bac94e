/* The thread that has CUPTI fill in device times. All flushes are made here, so that whoever asks
 * for one can stop waiting, and may do so from a signal handler. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/subscribers/serving.h"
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

static _Atomic bool is_flushing, exiting;
static _Atomic int64_t paid_off_at; /* when the share has covered all such flushes so far */

static int64_t now(void)
{
    return (int64_t)gp_boot_ns();
}

/* A forced flush gives up on the times of work that still runs, so it is only for the end. */
static void flush(void)
{
    bool forced = atomic_load(&exiting);
    gp_cuda.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    size_t dropped = 0;
    gp_cuda.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (dropped && gp_cuda_is_recorded())
        gp_count_loss(GP_LOSS_VENDOR, dropped);
    gp_cuda_look_for_takeover();
    gp_cuda_close_idle_buffers(forced ? UINT64_MAX : (uint64_t)(now() - BUFFER_LIFETIME));
}

static void flush_once(bool was_asked)
{
    static bool knows_devices;
    if (atomic_load(&exiting) && !was_asked)
        return; /* CUPTI may be gone, unless one of its callbacks is asking */
    bool is_last = atomic_load(&exiting);
    bool is_awaited = gp_cuda_serves_work && gp_cuda_take_flush_request();
    gp_cuda_hide_thread();
    knows_devices = knows_devices || gp_cuda_define_devices();
    if (is_last)
        gp_cuda_stop_following_switches();
    if (gp_cuda_counts_kernels())
        gp_cuda_flush_between_launches(flush, was_asked);
    else
        flush();
    if (gp_cuda_serves_work)
        gp_cuda_tell_subscribers(is_last, is_awaited);
}

static struct gp_worker flusher = {.name = "gpuprof-cuda", .period_ns = PERIOD, .work = flush_once};

void gp_cuda_flush(void)
{
    gp_ask_worker(&flusher, PATIENCE);
}

void gp_cuda_flush_within(uint64_t patience_ns)
{
    gp_ask_worker(&flusher, patience_ns);
}

void gp_cuda_flush_if_affordable(void)
{
    int64_t begin = now();
    int64_t paid_off = atomic_load_explicit(&paid_off_at, memory_order_relaxed);
    if (paid_off - begin > BURST * SHARE && !atomic_load(&exiting))
        return;
    gp_ask_worker(&flusher, SHORT_PATIENCE);
    atomic_store(&paid_off_at, (paid_off > begin ? paid_off : begin) + (now() - begin) * SHARE);
}

static void flush_at_exit(void)
{
    atomic_store(&exiting, true);
    if (!gp_ask_worker(&flusher, PATIENCE))
        gp_notice(GP_MISSING, GP_CUDA_SOURCE,
                  "CUPTI did not finish its last flush within %d s, so the latest kernels and "
                  "copies may lack their times; is the GPU hung?",
                  (int)(PATIENCE / SECOND));
    if (gp_cuda_serves_work)
        gp_cuda_finish_serving();
}

bool gp_cuda_is_flushing(void)
{
    return is_flushing;
}

bool gp_cuda_start_flushing(struct gp_cuda_failure *failure)
{
    int error = gp_start_worker(&flusher);
    if (error)
        return gp_cuda_fail(failure, "raise the limit on threads (ulimit -u)",
                            "the thread that collects device times did not start: %s",
                            strerror(error));
    atexit(flush_at_exit);
    gp_before_image_ends(gp_cuda_flush);
    is_flushing = true;
    return true;
}
