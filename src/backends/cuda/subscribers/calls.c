/* CUPTI's callbacks, for subscribers: calls, the causes that they open, and modules. */
#include <errno.h>
#include <string.h>

#include "backends/cuda/subscribers/parts.h"

#define NESTING_LIMIT 8

_Static_assert(2 * GP_CUDA_CALLBACK_LIMIT <= GP_CALL_INDEX_LIMIT, "each function has an index");

static struct gp_cuda_function *_Atomic functions[2 * GP_CUDA_CALLBACK_LIMIT];
static _Atomic uint32_t open_captures;

struct frame {
    uint32_t index;
    uint32_t correlation;
    struct gp_cuda_pending *launch; /* shared by the calls that carry it out */
    bool owns_launch;
    bool is_published;
    bool announces_at_exit;
    bool may_be_sampled;
};

static _Thread_local struct {
    struct frame frames[NESTING_LIMIT];
    unsigned depth;
} thread;

static uint32_t index_of(bool is_runtime, CUpti_CallbackId id)
{
    return id + (is_runtime ? 0 : GP_CUDA_CALLBACK_LIMIT);
}

static bool may_unload_code(const struct gp_cuda_function *function)
{
    const char *name = function->definition.name;
    return function->role == GP_CUDA_DESTROY_CONTEXT ||
           (function->role == GP_CUDA_PLAIN &&
            (strstr(name, "Unload") || strstr(name, "PrimaryCtxRelease")));
}

static bool concerns_work(const struct gp_cuda_function *function)
{
    return function->definition.flags & GP_FUNCTION_LAUNCHES || may_unload_code(function) ||
           function->role == GP_CUDA_BEGIN_CAPTURE || function->role == GP_CUDA_END_CAPTURE;
}

static void follow_domain(CUpti_CallbackDomain domain, bool wants_all)
{
    static const struct gp_options everything = {.all_calls = true, .arguments = true};
    for (CUpti_CallbackId id = 1; id < GP_CUDA_CALLBACK_LIMIT; id++) {
        uint32_t index = index_of(domain == CUPTI_CB_DOMAIN_RUNTIME_API, id);
        const char *name = NULL;
        if (!functions[index] && gp_cuda.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS &&
            name)
            functions[index] = gp_cuda_select_function(name, &everything);
        if (functions[index] && (wants_all || concerns_work(functions[index])))
            gp_cuda_enable_callback(domain, id);
    }
}

void gp_cuda_follow_calls(bool wants_all)
{
    static bool follows_all;
    if (follows_all)
        return;
    follows_all = wants_all;
    follow_domain(CUPTI_CB_DOMAIN_DRIVER_API, wants_all);
    follow_domain(CUPTI_CB_DOMAIN_RUNTIME_API, wants_all);
}

struct gp_cuda_pending *gp_cuda_current_launch(void)
{
    return thread.depth ? thread.frames[thread.depth - 1].launch : NULL;
}

bool gp_cuda_serves_copy(CUpti_CallbackId id)
{
    const struct gp_cuda_function *function = functions[index_of(false, id)];
    return function && function->role == GP_CUDA_COPY;
}

void gp_cuda_mute_work(void)
{
    if (gp_cuda_current_launch())
        gp_cuda_current_launch()->is_muted = true;
}

static bool runs_kernels(const struct gp_cuda_function *function)
{
    return function->role == GP_CUDA_KERNEL_LAUNCH || function->role == GP_CUDA_GRAPH_LAUNCH;
}

/* A launch during a capture may run or not. If it does, its record will tell. */
static void before_driver_launches(struct frame *frame, CUpti_CallbackId id,
                                   const CUpti_CallbackData *data)
{
    if ((frame->may_be_sampled = gp_cuda_has_reservations()))
        gp_cuda_count_open_launches(1);
    if (open_captures)
        return;
    bool was_hidden = gp_cuda_set_hidden(true);
    gp_cuda_follow_sampling(data->context);
    frame->announces_at_exit = frame->launch && !gp_cuda_announce_kernel(frame->launch, id, data);
    gp_cuda_set_hidden(was_hidden);
}

static void after_driver_launches(const struct frame *frame, CUpti_CallbackId id,
                                  const CUpti_CallbackData *data, bool has_failed)
{
    bool was_hidden = gp_cuda_set_hidden(true);
    if (frame->announces_at_exit && !has_failed)
        gp_cuda_announce_kernel(frame->launch, id, data);
    bool is_of_one_kernel = functions[frame->index]->role == GP_CUDA_KERNEL_LAUNCH;
    bool is_sampled = !has_failed && gp_cuda_fetch_samples(data, is_of_one_kernel);
    if (frame->launch) {
        frame->launch->is_sampled |= is_sampled;
        frame->launch->has_failed = has_failed;
    }
    gp_cuda_set_hidden(was_hidden);
}

static void follow_entry(struct frame *frame, const struct gp_cuda_function *function,
                         bool is_nested)
{
    if (!frame->launch && function->definition.flags & GP_FUNCTION_LAUNCHES) {
        frame->launch = gp_cuda_begin_launch(frame->correlation);
        frame->owns_launch = frame->launch;
        if (frame->launch && gp_is_heard(GP_HEARS_WORK(GP_API_CUDA)))
            frame->launch->cause = gp_new_cause(GP_API_CUDA);
    } else if (!is_nested && may_unload_code(function) && gp_cuda_has_pending_launches()) {
        gp_cuda_flush_for_subscribers(); /* while the driver holds no lock */
    }
}

void gp_cuda_serve_entry(bool is_runtime, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    uint32_t index = index_of(is_runtime, id);
    const struct gp_cuda_function *function = functions[index];
    if (!function || thread.depth == NESTING_LIMIT)
        return;
    int saved_errno = errno;
    /* The driver calls that carry out a runtime call share its correlation id. */
    bool is_nested =
        thread.depth && thread.frames[thread.depth - 1].correlation == data->correlationId;
    struct gp_cuda_pending *launch = is_nested ? gp_cuda_current_launch() : NULL;
    struct frame *frame = &thread.frames[thread.depth++];
    *frame = (struct frame){.index = index, .correlation = data->correlationId, .launch = launch};
    if (gp_is_heard(GP_HEARS_CALLS(GP_API_CUDA)))
        frame->is_published = gp_publish_entry(&(struct gp_call){
            .function = &function->definition,
            .index = index,
            .operation = id,
            .arguments = function->definition.parameter_count ? data->functionParams : NULL,
            .native = (void *)data,
            .is_of_driver = !is_runtime});
    if (gp_cuda_follows_work()) {
        follow_entry(frame, function, is_nested);
        if (!is_runtime && runs_kernels(function))
            before_driver_launches(frame, id, data);
    }
    errno = saved_errno;
}

static void follow_captures(enum gp_cuda_role role, bool has_failed)
{
    if (role == GP_CUDA_BEGIN_CAPTURE && !has_failed)
        open_captures++;
    uint32_t open = role == GP_CUDA_END_CAPTURE ? open_captures : 0;
    while (open && !atomic_compare_exchange_weak(&open_captures, &open, open - 1))
        continue;
}

/* The cause outlasts the call's exit, but a flush from there finds the work. */
static void close_frame(const int64_t *result, const CUpti_CallbackData *data)
{
    struct frame *frame = &thread.frames[thread.depth - 1];
    struct gp_cause *cause = frame->owns_launch ? gp_hold_cause(frame->launch->cause) : NULL;
    if (frame->may_be_sampled)
        gp_cuda_count_open_launches(-1);
    if (frame->owns_launch)
        gp_cuda_launch_returned(frame->launch);
    frame->launch = NULL;
    if (frame->is_published)
        gp_publish_exit(result, (void *)data);
    gp_release_cause(cause);
    thread.depth--;
}

void gp_cuda_serve_exit(bool is_runtime, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    uint32_t index = index_of(is_runtime, id);
    unsigned depth = thread.depth;
    while (depth && (thread.frames[depth - 1].index != index ||
                     thread.frames[depth - 1].correlation != data->correlationId))
        depth--;
    if (!depth)
        return; /* it began before anyone listened */
    int saved_errno = errno;
    while (thread.depth > depth)
        close_frame(NULL, data);
    const struct gp_cuda_function *function = functions[index];
    bool has_result = function->role != GP_CUDA_NO_STATUS && data->functionReturnValue;
    int64_t result = has_result ? *(const int32_t *)data->functionReturnValue : 0;
    if (!is_runtime)
        follow_captures(function->role, result);
    if (!is_runtime && runs_kernels(function) && gp_cuda_follows_work())
        after_driver_launches(&thread.frames[depth - 1], id, data, result);
    close_frame(has_result ? &result : NULL, data);
    errno = saved_errno;
}

void gp_cuda_serve_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (!gp_cuda_follows_work())
        return;
    gp_cuda_hurry_flushes(true);
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        gp_cuda_code_loaded(resource);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        gp_cuda_code_unloads(resource);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        gp_cuda_end_sampling(resource->context);
        gp_cuda_unload_all_code(resource->context);
    } else if (!open_captures) {
        gp_cuda_follow_sampling(resource->context);
    }
    gp_cuda_hurry_flushes(false);
}
