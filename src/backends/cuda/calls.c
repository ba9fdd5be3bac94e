/* CUPTI's callbacks: the program's runtime and driver calls, and CUPTI's own news. The driver
 * pushes this code out of the nearest caches at each launch, so what is rare is kept out of its
 * way. */
#include <errno.h>

#include "agent/counting.h"
#include "agent/windows.h"
#include "backends/cuda/functions.h"
#include "backends/cuda/subscribers/serving.h"

/* CUPTI_CB_DOMAIN_STATE, which the headers of the first CUDA 12 releases lack. */
#define STATE_DOMAIN ((CUpti_CallbackDomain)6)
#define STATE_FATAL_ERROR 1
struct state_notification {
    CUptiResult result;
    const char *message;
};

static bool wants_nested_calls;
static _Atomic bool counts_kernels;
static bool samples_kernels;
static _Atomic uint32_t followed_resources; /* a bit for each id; subscribers may want more */

/* Each use by name is a call into the dynamic loader, so a callback passes its address on. */
static _Thread_local struct thread {
    uint32_t runtime_call; /* the correlation id of its latest */
    uint32_t counted_call; /* likewise, of its latest whose kernels were not traced */
    uint32_t pauses;       /* before its latest outermost call */
    bool is_muted;         /* its latest outermost call */
    bool hidden;
} this_thread;

/* Kept from the entry of a call to its exit, in CUPTI's correlationData. */
enum treatment {
    DROPPED,
    MUTED,
    NESTED, /* this and the rest are recorded */
    OUTERMOST,
    NEW_KERNEL
};

/* An exit whose entry had no callback finds old bytes, and may even have an old correlation id. */
static uint64_t seal_of(const struct gp_cuda_function *function, const CUpti_CallbackData *call)
{
    return (uint64_t)call->correlationId << 32 ^ (uintptr_t)function;
}

static void set_treatment(const struct gp_cuda_function *function, const CUpti_CallbackData *call,
                          enum treatment treatment)
{
    *call->correlationData = seal_of(function, call) ^ treatment;
}

static enum treatment take_treatment(const struct gp_cuda_function *function,
                                     const CUpti_CallbackData *call)
{
    uint64_t treatment = *call->correlationData ^ seal_of(function, call);
    *call->correlationData = 0;
    return treatment <= NEW_KERNEL ? (enum treatment)treatment : DROPPED;
}

void gp_cuda_hide_thread(void)
{
    this_thread.hidden = true;
}

bool gp_cuda_set_hidden(bool is_hidden)
{
    bool was_hidden = this_thread.hidden;
    this_thread.hidden = is_hidden;
    return was_hidden;
}

static struct gp_cuda_function *function_of(bool is_runtime, CUpti_CallbackId id)
{
    return gp_cuda_functions[is_runtime][id];
}

GP_COLD static void set_pause(bool pauses)
{
    gp_program_pauses(pauses);
    gp_cuda_note_pause();
}

static enum treatment enter_outermost(struct thread *thread, struct gp_cuda_function *function,
                                      const CUpti_CallbackData *call)
{
    if (function->role == GP_CUDA_START_PROFILER)
        set_pause(false);
    thread->pauses = gp_cuda_pauses_so_far();
    thread->is_muted = !gp_cuda_follow_pause();
    if (GP_UNLIKELY(gp_cuda_is_light) && function->definition.flags & GP_FUNCTION_LAUNCHES)
        gp_count_launch(!thread->is_muted || gp_cuda_traces_while_switching());
    if (thread->is_muted && GP_UNLIKELY(gp_cuda_serves_work))
        gp_cuda_mute_work();
    if (GP_UNLIKELY(function->role == GP_CUDA_DESTROY_CONTEXT))
        gp_cuda_flush();
    if (thread->is_muted)
        return MUTED;
    bool is_new = function->role == GP_CUDA_KERNEL_LAUNCH && gp_cuda_kernel_is_new(call);
    return is_new ? NEW_KERNEL : OUTERMOST;
}

static enum treatment enter(struct thread *thread, bool is_runtime,
                            struct gp_cuda_function *function, const CUpti_CallbackData *call)
{
    if (GP_UNLIKELY(thread->hidden))
        return DROPPED;
    enum treatment treatment;
    /* The driver calls that carry out a runtime call share its correlation id. */
    if (GP_UNLIKELY(call->correlationId == thread->runtime_call)) {
        treatment = wants_nested_calls && !thread->is_muted ? NESTED : DROPPED;
    } else {
        if (is_runtime)
            thread->runtime_call = call->correlationId;
        treatment = enter_outermost(thread, function, call);
    }
    bool launches = treatment > NESTED && function->definition.flags & GP_FUNCTION_LAUNCHES;
    if (treatment >= NESTED)
        gp_call_enter(&function->definition, launches ? call->correlationId : 0,
                      function->definition.parameter_count ? call->functionParams : NULL);
    return treatment;
}

static void after_success(struct thread *thread, enum gp_cuda_role role, enum treatment treatment,
                          const CUpti_CallbackData *call)
{
    if (GP_UNLIKELY(role == GP_CUDA_BEGIN_CAPTURE))
        gp_cuda_capture_began();
    else if (role == GP_CUDA_STOP_PROFILER)
        set_pause(true);
    else if (treatment == MUTED || call->correlationId == thread->counted_call)
        return;
    else if (GP_LIKELY(role == GP_CUDA_KERNEL_LAUNCH && thread->pauses == gp_cuda_pauses_so_far()))
        gp_cuda_kernel_launched(call, treatment == NEW_KERNEL);
    else if (role == GP_CUDA_GRAPH_LAUNCH)
        gp_cuda_scan_buffers(); /* a graph's kernels can change between its launches */
    else if (role == GP_CUDA_SYNCHRONIZE)
        gp_cuda_flush_if_affordable();
}

static void leave(struct thread *thread, struct gp_cuda_function *function,
                  enum treatment treatment, const CUpti_CallbackData *call)
{
    const int32_t *result = function->role == GP_CUDA_NO_STATUS ? NULL : call->functionReturnValue;
    if (treatment >= NESTED && result)
        gp_call_return(*result);
    else if (treatment >= NESTED)
        gp_call_return_void();
    if (!result || treatment == NESTED || treatment == DROPPED)
        return;
    if (GP_UNLIKELY(function->role == GP_CUDA_END_CAPTURE))
        gp_cuda_capture_ended(); /* a capture that fails is over too */
    else if (*result == CUDA_SUCCESS)
        after_success(thread, function->role, treatment, call);
}

static void report_fatal_error(const struct state_notification *notification)
{
    gp_cuda_abandon_records();
    gp_notice(GP_MISSING, GP_CUDA_SOURCE,
              "CUPTI gave up with error %d, and later CUDA work is not recorded: %s",
              notification->result, notification->message ? notification->message : "no reason");
}

GP_HOT static void trace_call(struct thread *thread, bool is_runtime, CUpti_CallbackId id,
                              const CUpti_CallbackData *call)
{
    struct gp_cuda_function *function = function_of(is_runtime, id);
    if (GP_UNLIKELY(!function))
        return;
    bool is_entry = call->callbackSite == CUPTI_API_ENTER;
    if (GP_UNLIKELY(function->role == GP_CUDA_INSTANTIATE) && gp_cuda_is_light)
        gp_cuda_note_instantiation(is_entry);
    if (is_entry)
        set_treatment(function, call, enter(thread, is_runtime, function, call));
    else
        leave(thread, function, take_treatment(function, call), call);
}

/* Counting lies inside the recorded call, and follows some that are not recorded. */
static void count_driver_call(struct thread *thread, CUpti_CallbackId id,
                              const CUpti_CallbackData *call)
{
    bool is_entry = call->callbackSite == CUPTI_API_ENTER;
    const struct gp_cuda_function *function = function_of(false, id);
    if (is_entry)
        trace_call(thread, false, id, call);
    if (!thread->hidden) {
        int saved_errno = errno;
        thread->hidden = true;
        if (!is_entry)
            gp_cuda_count_return(id, call);
        else if (gp_cuda_count_call(id, call, thread->is_muted,
                                    function ? function->role == GP_CUDA_COPY
                                             : gp_cuda_serves_work && gp_cuda_serves_copy(id)))
            thread->counted_call = call->correlationId;
        thread->hidden = false;
        errno = saved_errno;
    }
    if (!is_entry)
        trace_call(thread, false, id, call);
}

static void follow_context(bool is_new, CUcontext context)
{
    uint32_t device;
    if (!is_new)
        gp_cuda_count_context_end(context);
    else if (gp_cuda.cuptiGetDeviceId(context, &device) != CUPTI_SUCCESS)
        gp_notice(GP_MISSING, GP_CUDA_SOURCE, "nothing is counted: CUPTI named no context's GPU");
    else if (gp_counting()->sample_interval_ns)
        gp_cuda_start_sampling(context, device);
    else
        gp_cuda_explain_no_counting(device);
}

static void record_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        gp_cuda_module_unloads();
    if (samples_kernels)
        gp_cuda_follow_for_pc_sampling(id, resource);
    else if (id != CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        follow_context(id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED, resource->context);
}

static void follow_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    int saved_errno = errno;
    bool was_hidden = this_thread.hidden;
    this_thread.hidden = true;
    if (gp_cuda_serves_work)
        gp_cuda_serve_resource(id, resource);
    if (followed_resources >> id & 1)
        record_resource(id, resource);
    this_thread.hidden = was_hidden;
    errno = saved_errno;
}

__attribute__((noinline)) static void share_call(struct thread *thread, bool is_runtime,
                                                 CUpti_CallbackId id,
                                                 const CUpti_CallbackData *call)
{
    bool is_served = gp_cuda_serves && !thread->hidden;
    if (is_served && call->callbackSite == CUPTI_API_ENTER)
        gp_cuda_serve_entry(is_runtime, id, call);
    if (!is_runtime && counts_kernels)
        count_driver_call(thread, id, call);
    else
        trace_call(thread, is_runtime, id, call);
    if (is_served && call->callbackSite != CUPTI_API_ENTER)
        gp_cuda_serve_exit(is_runtime, id, call);
}

GP_COLD static void follow_news(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        follow_resource(id, data);
    else if (domain == STATE_DOMAIN)
        report_fatal_error(data);
}

GP_HOT static void callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)context;
    struct thread *thread = &this_thread;
    __asm__("" : "+r"(thread)); /* or GCC goes back to the name */
    const CUpti_CallbackData *call = data;
    bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (!is_runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API)
        follow_news(domain, id, data);
    else if (GP_UNLIKELY(gp_cuda_serves || counts_kernels))
        share_call(thread, is_runtime, id, call);
    else if (is_runtime || wants_nested_calls || call->correlationId != thread->runtime_call)
        trace_call(thread, is_runtime, id, call);
}

bool gp_cuda_attach(struct gp_cuda_failure *failure)
{
    return gp_cuda_subscribe(callback, failure);
}

static void follow_resources_of(CUpti_CallbackId id)
{
    followed_resources |= 1U << id;
    gp_cuda_add_callback(CUPTI_CB_DOMAIN_RESOURCE, id);
}

bool gp_cuda_counts_kernels(void)
{
    return counts_kernels;
}

bool gp_cuda_start_counting_kernels(void)
{
    if (!gp_cuda_can_count())
        return false;
    counts_kernels = true;
    follow_resources_of(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    for (CUpti_CallbackId id = 1; id < GP_CUDA_CALLBACK_LIMIT; id++)
        if (gp_cuda_counting_follows(id))
            gp_cuda_enable_callback(CUPTI_CB_DOMAIN_DRIVER_API, id);
    return true;
}

static void follow_for_counting(const struct gp_counting *counting)
{
    if (counting->sample_interval_ns || !gp_cuda_start_counting_kernels())
        follow_resources_of(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

static void follow_for_pc_sampling(void)
{
    static const CUpti_CallbackId ids[] = {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                           CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                           CUPTI_CBID_RESOURCE_MODULE_LOADED};
    samples_kernels = true;
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        follow_resources_of(ids[i]);
}

void gp_cuda_trace_calls(const struct gp_options *options)
{
    wants_nested_calls = options->all_calls;
    if (gp_counting())
        follow_for_counting(gp_counting());
    else if (gp_cuda_prepare_pc_sampling())
        follow_for_pc_sampling();
    gp_cuda_select_callbacks(options,
                             !gp_is_paused() || options->light || gp_counting() || samples_kernels);
    follow_resources_of(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    gp_cuda_add_callback(STATE_DOMAIN, STATE_FATAL_ERROR);
}
