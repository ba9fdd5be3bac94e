/* Keeps HIP 6.0 and 6.1 from crashing as a stream is destroyed, which they do under any tracer.
 *
 * Their signal handler marks a command complete and then reads its stream, which the thread that
 * waited may have freed by then. That thread destroys the stream's signals first, so it is held
 * there until the handler has returned. */
#include <errno.h>
#include <unistd.h>

#include "backends/hsa/parts.h"

#define FIRST_FAULTY_HIP 600
#define FIRST_MENDED_HIP 602
#define PAUSE_US 20
#define MOST_PAUSES 1000 /* the handler may be in a stream callback of the program */

static _Atomic hsa_amd_signal_handler hips_handler;
static _Atomic uint64_t crossings; /* into and out of the handler: odd while it runs */
static _Atomic uint64_t given_up_at;
static _Thread_local bool is_in_handler;

static bool run_handler(hsa_signal_value_t value, void *argument)
{
    is_in_handler = true;
    crossings++;
    bool again = hips_handler(value, argument);
    crossings++;
    is_in_handler = false;
    return again;
}

static hsa_status_t set_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                void *argument)
{
    if (gp_hip_version >= FIRST_FAULTY_HIP && gp_hip_version < FIRST_MENDED_HIP && handler) {
        if (!hips_handler && gp_hsa_is_hip_code((const void *)handler))
            hips_handler = handler;
        if (handler == hips_handler)
            handler = run_handler;
    }
    return GP_HSA(hsa_amd_signal_async_handler)(signal, condition, value, handler, argument);
}

void gp_hsa_await_handler(void)
{
    uint64_t seen = crossings;
    if (seen % 2 == 0 || seen == given_up_at || is_in_handler)
        return;
    int saved_errno = errno;
    for (unsigned pauses = 0; crossings == seen && pauses < MOST_PAUSES; pauses++)
        usleep(PAUSE_US);
    given_up_at = seen;
    errno = saved_errno;
}

void gp_hsa_avoid_hip_6_crash(void)
{
    if (gp_hsa_is_rocm_6() && gp_source_options(GP_HIP_SOURCE))
        GP_HSA_HOOK(hsa_amd_signal_async_handler, set_handler);
}
