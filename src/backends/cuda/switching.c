/* Switches CUPTI's records. For a pause, the program's next call does that, so that the switch
 * falls between two launches of its thread.
 *
 * Once a kind is switched on after cuInit, CUPTI takes part in every launch for good. So a process
 * that begins with a pause leaves them alone until that ends. cuptiFinalize would undo it, but
 * waits for running kernels, and crashes programs that launch from several threads. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "backends/cuda/subscribers/serving.h"
#include "format/clock.h"

#define FLUSH_PATIENCE_NS (50 * GP_NS_PER_MS)

/* No thread waits while another switches: CUPTI may be waiting for it. */
static _Atomic enum activity {
    OFF,
    ON,
    SWITCHING
} activity;
static _Atomic uint32_t pauses;
static _Atomic bool is_exiting, is_abandoned, has_kernels_on;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* contended by counting and graphs */
static struct {
    const struct gp_foreign_layout *layout;
    bool is_on[GP_FOREIGN_KIND_LIMIT];
    bool was_ever_on;
    bool is_paused;
    enum gp_cuda_withheld withheld;
    uint32_t instantiations; /* under way */
} records;

static bool is_wanted(const struct gp_foreign_kind *kind)
{
    /* CUPTI crashes if it traces the launch of a graph that was instantiated with this kind off.
     * Subscribers want the nodes. */
    if (kind->tag == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        return !gp_cuda_serves_work && (!records.is_paused || records.instantiations);
    if (records.is_paused && !gp_cuda_serves_work)
        return false;
    return records.withheld == GP_CUDA_WITHHOLD_NOTHING ||
           (records.withheld == GP_CUDA_WITHHOLD_KERNELS && kind->work_class != GP_WORK_KERNEL);
}

/* With the lock held. */
static CUptiResult switch_kinds(void)
{
    CUptiResult failure = CUPTI_SUCCESS;
    for (uint32_t i = 0; !is_abandoned && records.layout && i < records.layout->kind_count; i++) {
        const struct gp_foreign_kind *kind = &records.layout->kinds[i];
        if (records.is_on[i] == is_wanted(kind))
            continue;
        records.is_on[i] = !records.is_on[i];
        records.was_ever_on = true;
        CUptiResult result = records.is_on[i] ? gp_cuda.cuptiActivityEnable(kind->tag)
                                              : gp_cuda.cuptiActivityDisable(kind->tag);
        failure = failure ? failure : result;
        if (kind->tag == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            has_kernels_on = records.is_on[i];
    }
    return failure;
}

static void switch_and_unlock(void)
{
    int saved_errno = errno;
    CUptiResult result = switch_kinds();
    pthread_mutex_unlock(&lock);
    struct gp_cuda_failure failure;
    if (!gp_cupti_succeeded(result, "switch its records", &failure))
        gp_notice(GP_MISSING, GP_CUDA_SOURCE, "kernels and copies may be missing: %s; %s",
                  failure.reason, failure.remedy);
    errno = saved_errno;
}

void gp_cuda_withhold_records(enum gp_cuda_withheld what)
{
    pthread_mutex_lock(&lock);
    records.withheld = what;
    switch_and_unlock();
}

void gp_cuda_keep_records(void)
{
    pthread_mutex_lock(&lock);
    switch_and_unlock();
}

void gp_cuda_note_instantiation(bool begins)
{
    pthread_mutex_lock(&lock);
    records.instantiations += begins ? 1 : -1U;
    switch_and_unlock();
}

bool gp_cuda_traces_while_switching(void)
{
    return activity == SWITCHING && has_kernels_on;
}

uint32_t gp_cuda_pauses_so_far(void)
{
    return pauses;
}

static void switch_activity(enum activity wanted)
{
    if (wanted == ON) {
        gp_cuda_follow_all_calls();  /* another thread may be halfway through them */
        gp_cuda_await_pc_sampling(); /* it may still be ending, behind a long kernel */
        /* Records that CUPTI still has from the window before may otherwise get no times. */
        gp_cuda_flush_within(FLUSH_PATIENCE_NS);
    } else {
        pauses++;
    }
    pthread_mutex_lock(&lock);
    records.is_paused = wanted == OFF;
    switch_and_unlock();
    gp_cuda_note_pause();
    gp_cuda_pause_pc_sampling(wanted == OFF);
    activity = wanted;
    if (wanted == ON)
        gp_cuda_await_pc_sampling();
}

GP_COLD static bool try_switch(enum activity found, enum activity wanted)
{
    if (found == ON && !gp_cuda_can_pause_pc_sampling())
        return false;
    if (found == SWITCHING || !atomic_compare_exchange_strong(&activity, &found, SWITCHING))
        return found == ON;
    switch_activity(wanted);
    return wanted == ON;
}

bool gp_cuda_follow_pause(void)
{
    enum activity wanted = gp_is_paused() ? OFF : ON;
    enum activity found = activity;
    return found == wanted ? found == ON : try_switch(found, wanted);
}

CUptiResult gp_cuda_start_records(const struct gp_foreign_layout *layout)
{
    pthread_mutex_lock(&lock);
    records.layout = layout;
    /* Sampling can start only after tracing, and only a call switches them off again. */
    records.is_paused = gp_cuda_is_recorded() && !gp_cuda_follows_all_calls();
    CUptiResult result = switch_kinds();
    if (result != CUPTI_SUCCESS)
        records.layout = NULL;
    activity = records.is_paused ? OFF : ON;
    pthread_mutex_unlock(&lock);
    return result;
}

/* CUPTI hooks into the driver with the first kind, which is too late from inside a launch. This
 * kind is the rarest, so that another thread is unlikely to leave a record meanwhile. */
static void prepare_first_records(void)
{
    pthread_mutex_lock(&lock);
    if (records.layout && !records.was_ever_on) {
        records.was_ever_on = true;
        gp_cuda.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2);
        gp_cuda.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMCPY2);
    }
    pthread_mutex_unlock(&lock);
}

static void follow_switch(void)
{
    if (!gp_is_paused() && !is_exiting && !is_abandoned) {
        prepare_first_records();
        gp_cuda_follow_all_calls();
    }
    gp_cuda_note_pause();
}

void gp_cuda_stop_following_switches(void)
{
    is_exiting = true;
}

void gp_cuda_abandon_records(void)
{
    is_abandoned = true;
}

void gp_cuda_follow_switches(void)
{
    int error = gp_follow_switches(follow_switch);
    if (error) {
        prepare_first_records();
        gp_cuda_follow_all_calls();
        gp_notice(GP_NOTE, GP_CUDA_SOURCE,
                  "a pause costs more than it need, since a thread did not start: %s; raise the "
                  "limit on threads (ulimit -u)",
                  strerror(error));
    }
    follow_switch();
}
