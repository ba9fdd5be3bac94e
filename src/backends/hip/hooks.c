/* The second choice: the callbacks that HIP has for roctracer. They have had two protocols. */
#include <dlfcn.h>

#include "backends/hip/parts.h"

#define WORK_DOMAIN 2
#define API_DOMAIN 3
#define NOT_TRACED (-1)
#define NESTING_LIMIT 8

/* ---- Since 5.4 ---- */

typedef void phase_hook(uint32_t id, struct gp_hip_data *data);

/* It follows the data, so its place depends on the release. Both come uninitialized. */
struct trailer {
    uint64_t unused;
    struct gp_hip_frame frame;
    phase_hook *enter; /* HIP fills in the arguments only if this is set */
    phase_hook *leave;
};

_Static_assert(sizeof(struct gp_hip_frame) == sizeof(uint64_t), "all that HIP has room for");

static struct trailer *trailer_of(struct gp_hip_data *data)
{
    return (struct trailer *)((char *)data + gp_hip_data_size);
}

static void enter_followed(uint32_t id, struct gp_hip_data *data)
{
    trailer_of(data)->frame = gp_hip_enter_callback(gp_hip_callbacks[id], data);
}

static void leave_followed(uint32_t id, struct gp_hip_data *data)
{
    gp_hip_leave_callback(gp_hip_callbacks[id], data, trailer_of(data)->frame);
}

static void leave_timed(uint32_t id, struct gp_hip_data *data)
{
    (void)id, (void)data;
    gp_call_return_void();
}

static void enter_copied(uint32_t id, struct gp_hip_data *data)
{
    gp_call_enter(&gp_hip_callbacks[id]->recorded, 0, data->args);
}

static void leave_copied(uint32_t id, struct gp_hip_data *data)
{
    gp_hip_return_with_outputs(&gp_hip_callbacks[id]->plan, data->args, gp_hip_last_error());
}

static void enter_published(uint32_t id, struct gp_hip_data *data)
{
    trailer_of(data)->frame = gp_hip_enter_published(id, data);
}

static void leave_published(uint32_t id, struct gp_hip_data *data)
{
    gp_hip_leave_published(id, data, trailer_of(data)->frame);
}

__attribute__((noinline)) static bool trace_published(uint32_t id, struct gp_hip_data *data)
{
    const struct gp_hip_shown *published = gp_hip_find_published(id);
    if (!published)
        return false;
    /* HIP reads the id as this returns, and forgets that of an outer call. */
    const struct gp_hip_tracer *tracer = gp_hip_late_tracer();
    data->correlation = tracer ? tracer->correlate(id) : 0;
    if (tracer && !data->correlation)
        return false;
    gp_hip_clear_strings(published, data);
    trailer_of(data)->enter = enter_published;
    trailer_of(data)->leave = leave_published;
    return true;
}

__attribute__((noinline)) static int trace_call(uint32_t id, struct gp_hip_data *data)
{
    static const struct {
        phase_hook *enter, *leave;
    } phases[] = {[GP_HIP_TIMED] = {NULL, leave_timed},
                  [GP_HIP_COPIED] = {enter_copied, leave_copied},
                  [GP_HIP_FOLLOWED] = {enter_followed, leave_followed}};
    struct gp_hip_callback *callback = gp_hip_find_callback(id);
    if (gp_is_heard(GP_HEARS_CALLS(GP_API_HIP)) && trace_published(id, data))
        return 0;
    if (!callback || (gp_hip_late_tracer() && !gp_is_recorded(GP_HIP_SOURCE)))
        return NOT_TRACED;
    struct trailer *trailer = trailer_of(data);
    data->correlation = 0;
    trailer->enter = phases[callback->way].enter;
    trailer->leave = phases[callback->way].leave;
    if (callback->way == GP_HIP_TIMED)
        gp_call_enter(&callback->recorded, 0, NULL);
    else if (callback->way == GP_HIP_FOLLOWED)
        gp_hip_clear_strings(callback->shown, data);
    return 0;
}

/* HIP also asks several times for each launch whether its work is traced, so this needs no frame.
 */
static int trace(uint32_t domain, uint32_t id, struct gp_hip_data *data)
{
    if (domain == API_DOMAIN && data)
        return trace_call(id, data);
    return domain == WORK_DOMAIN ? gp_hip_pass_activity(id, data) : NOT_TRACED;
}

/* ---- Up to 5.2: one callback lends HIP the data and hears the exit, another is shown it ---- */

#define LENT_WORDS 128

struct gp_hip_loan {
    enum gp_hip_way way;
    bool has_entered;
    bool is_deepest;
    struct gp_hip_frame frame;
    uint64_t data[LENT_WORDS];
};

/* The first is never lent. */
GP_COLD static struct gp_hip_loan *find_loans(void)
{
    static _Thread_local struct gp_hip_loan loans[1 + NESTING_LIMIT];
    loans[NESTING_LIMIT].is_deepest = true;
    return loans;
}

static struct gp_hip_data *data_of(struct gp_hip_loan *loan)
{
    return (struct gp_hip_data *)loan->data;
}

__attribute__((noinline)) static struct gp_hip_data *open_loan(uint32_t id)
{
    struct gp_hip_callback *callback = gp_hip_find_callback(id);
    const struct gp_hip_shown *published =
        gp_is_heard(GP_HEARS_CALLS(GP_API_HIP)) ? gp_hip_find_published(id) : NULL;
    if (!callback && !published)
        return NULL;
    struct gp_hip_loan *outer = gp_hip_thread()->loan ?: find_loans();
    if (outer->is_deepest || gp_hip_data_size > sizeof outer->data)
        return NULL;
    struct gp_hip_loan *loan = gp_hip_thread()->loan = outer + 1;
    loan->way = published ? GP_HIP_SHOWN_TO_SUBSCRIBERS : callback->way;
    loan->has_entered = loan->way == GP_HIP_TIMED;
    data_of(loan)->correlation = 0;
    data_of(loan)->is_exit = loan->has_entered; /* then there is nothing to be shown */
    if (loan->has_entered)
        gp_call_enter(&callback->recorded, 0, NULL);
    else if (loan->way != GP_HIP_COPIED)
        gp_hip_clear_strings(published ?: callback->shown, data_of(loan));
    return data_of(loan);
}

__attribute__((noinline)) static struct gp_hip_data *close_loan(uint32_t id)
{
    struct gp_hip_thread *thread = gp_hip_thread();
    struct gp_hip_loan *loan = thread->loan;
    if (loan->way == GP_HIP_TIMED)
        gp_call_return_void();
    else if (loan->has_entered && loan->way == GP_HIP_COPIED)
        leave_copied(id, data_of(loan));
    else if (loan->has_entered && loan->way == GP_HIP_FOLLOWED)
        gp_hip_leave_callback(gp_hip_callbacks[id], data_of(loan), loan->frame);
    else if (loan->has_entered)
        gp_hip_leave_published(id, data_of(loan), loan->frame);
    thread->loan = loan - 1;
    return NULL;
}

static struct gp_hip_data *lend(uint32_t id, const void *record, const void *unused,
                                const void *is_exit)
{
    (void)record, (void)unused;
    return is_exit ? close_loan(id) : open_loan(id);
}

/* AMD's roctracer may have replaced one of the two callbacks, so the data need not be ours. */
__attribute__((noinline)) static void enter_loan(uint32_t id, struct gp_hip_data *data)
{
    struct gp_hip_loan *loan = gp_hip_thread()->loan;
    if (!loan || data != data_of(loan))
        return;
    loan->has_entered = true;
    if (loan->way == GP_HIP_COPIED)
        enter_copied(id, data);
    else if (loan->way == GP_HIP_FOLLOWED)
        loan->frame = gp_hip_enter_callback(gp_hip_callbacks[id], data);
    else
        loan->frame = gp_hip_enter_published(id, data);
}

static void show(uint32_t domain, uint32_t id, struct gp_hip_data *data, const void *unused)
{
    (void)domain, (void)unused;
    if (!data->is_exit)
        enter_loan(id, data);
}

static bool register_for_each_function(void *runtime)
{
    typedef int32_t registration(uint32_t id, void *callback, const void *argument);
    registration *register_show = dlsym(runtime, "hipRegisterApiCallback");
    registration *register_lend = dlsym(runtime, "hipRegisterActivityCallback");
    if (!register_show || !register_lend)
        return false;
    /* In this order, so that nothing is lent that will not be shown. HIP refuses unknown ids. */
    for (uint32_t id = 1; id < GP_HIP_ID_LIMIT && register_show(id, show, NULL) == GP_HIP_SUCCESS;
         id++)
        register_lend(id, lend, "exit");
    return true;
}

/* ---- Attaching ---- */

enum outcome {
    HOOKED,
    NO_HOOK,
    LEFT_TO_AMD
};

static enum outcome register_callbacks(void *runtime, void (*set_hook)(void *), bool has_rival)
{
    if (gp_hip_has_amds_tracer_tool())
        return LEFT_TO_AMD;
    if (set_hook && has_rival)
        return gp_hip_take_free_hook(set_hook, trace) ? HOOKED : LEFT_TO_AMD;
    if (set_hook) {
        set_hook(trace);
        return HOOKED;
    }
    if (has_rival && !gp_is_recorded(GP_HIP_SOURCE)) /* there is no telling whether it is in use */
        return LEFT_TO_AMD;
    return register_for_each_function(runtime) ? HOOKED : NO_HOOK;
}

static void explain(enum outcome outcome, bool has_rival, const char *path)
{
    if (outcome == LEFT_TO_AMD && gp_hip_has_amds_tracer_tool())
        gp_notice(GP_MISSING, GP_HIP_SOURCE,
                  "HIP has one hook for tracers, which is left to AMD's libroctracer_tool: "
                  "kernels and copies are recorded, but HIP calls and streams are not. Run without "
                  "rocprof to have them");
    else if (outcome == LEFT_TO_AMD)
        gp_notice(GP_MISSING, GP_HIP_SOURCE,
                  "HIP has one hook for tracers, which is left to AMD's roctracer: gpuprof sees "
                  "kernels and copies, but no HIP calls or streams. With gpuprof's libroctracer64 "
                  "(see `gpuprof env`) both get them");
    else if (outcome == NO_HOOK)
        gp_notice(GP_MISSING, GP_HIP_SOURCE,
                  "%s has no hook for tracers: kernels and copies are recorded, but HIP calls and "
                  "streams are not. Use a HIP that was built with USE_PROF_API",
                  path);
    else if (has_rival)
        gp_notice(GP_NOTE, GP_HIP_SOURCE,
                  "HIP has one hook for tracers, and AMD's roctracer is in the program. If that "
                  "traces HIP too, as torch.profiler has it do, only the later of the two gets "
                  "the calls");
}

void gp_hip_attach(void *runtime, const char *path)
{
    static _Atomic bool has_attached;
    const struct gp_options *options = gp_source_options(GP_HIP_SOURCE);
    if (!options || gp_hip_has_table || has_attached)
        return;
    void (*set_hook)(void *) = dlsym(runtime, "hipRegisterTracerCallback");
    /* The older protocol's table may have yet to be constructed. */
    if ((!set_hook && !gp_hsa_has_started()) || atomic_exchange(&has_attached, true))
        return;
    gp_hip.options = *options;
    bool has_rival = gp_hip_has_amds_roctracer();
    enum outcome outcome = gp_hip_prepare_callbacks(runtime, path)
                               ? register_callbacks(runtime, set_hook, has_rival)
                               : NO_HOOK;
    gp_hsa_expect_hip(outcome == HOOKED);
    explain(outcome, has_rival, path);
}
