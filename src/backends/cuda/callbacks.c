/* Which of CUPTI's callbacks are on. Each costs a launch a few percent, so a pause drops most.
 * CUPTI looks at the switch again when a call returns: an exit may come without its entry, and the
 * callback of a function must stay on while a recorded call of it is open. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "backends/cuda/functions.h"
#include "backends/cuda/parts.h"

#define PATIENCE_S 1

struct gp_cuda_function *gp_cuda_functions[2][GP_CUDA_CALLBACK_LIMIT];

static CUpti_SubscriberHandle subscriber;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* CUPTI leaves that to its client */
static _Atomic bool keeps_all;
static _Atomic enum extent {
    NONE, /* but those that a pause needs */
    SOME,
    ALL
} extent;

static bool take_lock(void)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += PATIENCE_S;
    return !pthread_mutex_timedlock(&lock, &limit);
}

static void switch_callback(bool is_on, bool is_runtime, CUpti_CallbackId id)
{
    gp_cuda.cuptiEnableCallback(
        is_on, subscriber, is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API,
        id);
}

/* Either this sees a call open, or gp_cuda_open_call sees the function dropped. */
static bool drop(struct gp_cuda_function *function, bool is_runtime, CUpti_CallbackId id)
{
    function->is_followed = false;
    if (function->open_calls)
        function->is_followed = true;
    else
        switch_callback(false, is_runtime, id);
    return !function->is_followed;
}

/* The runtime's first, so that its calls are not taken for the driver's that carry them out. */
static void switch_all(bool wants_all)
{
    enum extent reached = wants_all ? ALL : NONE;
    for (int is_runtime = 1; is_runtime >= 0; is_runtime--) {
        for (CUpti_CallbackId id = 1; id < GP_CUDA_CALLBACK_LIMIT; id++) {
            struct gp_cuda_function *function = gp_cuda_functions[is_runtime][id];
            if (!function || function->is_followed == (wants_all || function->is_kept))
                continue;
            if (!function->is_followed) {
                switch_callback(true, is_runtime, id);
                function->is_followed = true;
            } else if (!drop(function, is_runtime, id)) {
                reached = SOME;
            }
        }
    }
    extent = reached;
}

/* After a pause has begun, it takes one more call to switch the records off. */
static bool are_wanted(void)
{
    return keeps_all || !gp_is_paused() || !gp_cuda_records_are_off();
}

void gp_cuda_update_callbacks(void)
{
    int saved_errno = errno;
    if (extent != (are_wanted() ? ALL : NONE) && take_lock()) {
        extent = SOME; /* first, so that whoever switches from now on waits for this */
        switch_all(are_wanted());
        pthread_mutex_unlock(&lock);
    }
    errno = saved_errno;
}

bool gp_cuda_keeps_callbacks(void)
{
    return keeps_all;
}

void gp_cuda_keep_callbacks(void)
{
    keeps_all = true;
    gp_cuda_update_callbacks();
}

void gp_cuda_add_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    bool is_locked = take_lock();
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && gp_cuda_functions[false][id])
        gp_cuda_functions[false][id]->is_kept = true;
    gp_cuda.cuptiEnableCallback(1, subscriber, domain, id);
    if (is_locked)
        pthread_mutex_unlock(&lock);
}

void gp_cuda_enable_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    gp_cuda_keep_callbacks();
    gp_cuda_add_callback(domain, id);
}

static bool is_needed_in_pauses(enum gp_cuda_role role, const struct gp_options *options)
{
    /* A wait brings the count of skipped launches up to date, which the exit is too late for. */
    if (role == GP_CUDA_INSTANTIATE || role == GP_CUDA_SYNCHRONIZE)
        return options->light;
    return role == GP_CUDA_START_PROFILER || role == GP_CUDA_STOP_PROFILER ||
           role == GP_CUDA_BEGIN_CAPTURE || role == GP_CUDA_END_CAPTURE ||
           role == GP_CUDA_DESTROY_CONTEXT;
}

static void select_domain(CUpti_CallbackDomain domain, const struct gp_options *options)
{
    for (CUpti_CallbackId id = 1; id < GP_CUDA_CALLBACK_LIMIT; id++) {
        const char *name = NULL;
        if (gp_cuda.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        struct gp_cuda_function *function = gp_cuda_select_function(name, options);
        if (function)
            function->is_kept = is_needed_in_pauses(function->role, options);
        gp_cuda_functions[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id] = function;
    }
}

void gp_cuda_select_callbacks(const struct gp_options *options)
{
    select_domain(CUPTI_CB_DOMAIN_DRIVER_API, options);
    select_domain(CUPTI_CB_DOMAIN_RUNTIME_API, options);
    extent = SOME;
    gp_cuda_update_callbacks();
}

bool gp_cuda_subscribe(CUpti_CallbackFunc callback, struct gp_cuda_failure *failure)
{
    return gp_cupti_succeeded(gp_cuda.cuptiSubscribe(&subscriber, callback, NULL), "attach",
                              failure);
}

bool gp_cuda_is_attached(void)
{
    uint32_t enabled = 0;
    gp_cuda.cuptiGetCallbackState(&enabled, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                  CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    return enabled;
}
