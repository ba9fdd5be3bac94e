/* Records a call, and tells the HSA back end what it asks of the device. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "backends/hip/parts.h"

struct gp_hip_runtime gp_hip;
_Atomic int gp_hip_open_captures;

static int device_count;
static _Atomic bool has_numbered_devices;

GP_COLD struct gp_hip_thread *gp_hip_find_thread(void)
{
    static _Thread_local struct gp_hip_thread thread;
    return gp_hsa_hip_thread = &thread;
}

void gp_hip_start(const char *path)
{
    char runtime[1024];
    snprintf(runtime, sizeof runtime, "HIP %u.%u, %s", gp_hip.release / 100, gp_hip.release % 100,
             path);
    gp_source_started(GP_HIP_SOURCE, runtime);
    gp_hsa_serve_hip(gp_hip.release);
}

void gp_hip_refuse(unsigned release, const char *path)
{
    gp_hsa_expect_hip(false);
    gp_notice(GP_MISSING, GP_HIP_SOURCE, GP_HIP_UNKNOWN_RELEASE "; " GP_HIP_UNKNOWN_RELEASE_REMEDY,
              release / 100, release % 100, path);
}

static void number_devices(void)
{
    int saved_errno = errno;
    gp_hip_thread()->is_hidden = true;
    if (gp_hip.get_device_count(&device_count) != GP_HIP_SUCCESS)
        device_count = 0;
    for (int device = 0; device < device_count; device++) {
        char address[32];
        if (gp_hip.get_pci_address(address, sizeof address, device) == GP_HIP_SUCCESS)
            gp_hsa_number_device((uint32_t)device, address);
    }
    gp_hip_thread()->is_hidden = false;
    has_numbered_devices = true;
    errno = saved_errno;
}

int gp_hip_number_devices(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, number_devices);
    return device_count;
}

static unsigned record(const struct gp_hip_plan *plan, uint64_t launch, const void *arguments)
{
    if (!plan->recorded)
        return 0;
    bool has_arguments = gp_hip.options.arguments && plan->recorded->parameter_count;
    gp_call_enter(plan->recorded, launch, has_arguments ? arguments : NULL);
    return GP_HIP_RECORDED;
}

static bool creates(enum gp_hip_role role)
{
    return role == GP_HIP_CREATES_STREAM || role == GP_HIP_CREATES_GRAPH;
}

__attribute__((noinline)) static unsigned begin_outermost(const struct gp_hip_plan *plan,
                                                          const void *arguments, const void *packed)
{
    enum gp_hip_role role = plan->rule->role;
    struct gp_request request = {0};
    if (plan->recorded && plan->recorded->flags & GP_FUNCTION_LAUNCHES) {
        if (!has_numbered_devices) /* the call is about to start HIP, and to set the last error */
            gp_hip_number_devices();
        request.launch = gp_hip.options.hsa_work ? 0 : gp_hsa_new_launch();
        gp_hip_describe_work(&request, plan, arguments);
    } else if (plan->rule->has_barriers && gp_is_heard(GP_HEARS_BARRIERS)) {
        gp_hip_describe_work(&request, plan, arguments);
    } else if (role == GP_HIP_CONFIGURES_LAUNCH && plan->has_arguments) {
        gp_hip_note_configuration(plan, arguments);
    } else if (role == GP_HIP_STARTS_PROFILING || role == GP_HIP_STOPS_PROFILING) {
        gp_program_pauses(role == GP_HIP_STOPS_PROFILING); /* though HIP answers "not supported" */
    }
    gp_hip_thread()->is_inside = true;
    gp_hip_thread()->created =
        creates(role) && plan->has_arguments ? gp_hip_pointer_at(arguments, 0) : NULL;
    gp_hsa_begin_request(&request);
    return record(plan, request.launch, packed) | GP_HIP_OUTERMOST;
}

unsigned gp_hip_begin_call(const struct gp_hip_plan *plan, const void *arguments,
                           const void *packed)
{
    if (plan->rule && !gp_hip_thread()->is_inside)
        return begin_outermost(plan, arguments, packed);
    return gp_hip.options.all_calls || !plan->rule ? record(plan, 0, packed) : 0;
}

static void after_success(enum gp_hip_role role)
{
    if (role == GP_HIP_BEGINS_CAPTURE)
        gp_hip_open_captures++;
    /* HIP has started by now. */
    if (!has_numbered_devices && gp_hip_last_error() == GP_HIP_SUCCESS)
        gp_hip_number_devices();
}

static void end_capture(void)
{
    int open = gp_hip_open_captures;
    while (open && !atomic_compare_exchange_weak(&gp_hip_open_captures, &open, open - 1))
        continue;
}

static void record_return(const struct gp_hip_plan *plan, unsigned state, const void *arguments,
                          const int64_t *result)
{
    if (!(state & GP_HIP_RECORDED))
        return;
    if (plan->has_facts)
        gp_hip_return_with_facts(plan, arguments, result,
                                 result ? *result == GP_HIP_SUCCESS
                                        : !(state & GP_HIP_MAY_HAVE_FAILED));
    else if (result)
        gp_call_return_wide(*result);
    else
        gp_call_return_void();
}

__attribute__((noinline)) static void end_outermost(const struct gp_hip_plan *plan, unsigned state,
                                                    const void *arguments, const int64_t *result)
{
    struct gp_hip_thread *thread = gp_hip_thread();
    bool has_succeeded = !result || *result == GP_HIP_SUCCESS;
    gp_hsa_end_request();
    if (thread->created && has_succeeded)
        gp_hip_note_creation(plan->rule->role, *thread->created);
    record_return(plan, state, arguments, result);
    thread->is_inside = false;
    if (plan->rule->role == GP_HIP_ENDS_CAPTURE)
        end_capture(); /* a capture that fails is over too */
    else if (has_succeeded)
        after_success(plan->rule->role);
}

void gp_hip_end_call(const struct gp_hip_plan *plan, unsigned state, const void *arguments,
                     const int64_t *result)
{
    if (state & GP_HIP_OUTERMOST)
        end_outermost(plan, state, arguments, result);
    else
        record_return(plan, state, arguments, result);
}
