/* Counts the launches between the windows of --light, without a callback for them. Once its records
 * have been on, CUPTI gives each launch a correlation id for good, and other calls only if they
 * have a callback. So the ids that no callback shows are launches. (Observed, not documented.) */
#include <cupti_driver_cbid.h>
#include <stdatomic.h>

#include "agent/windows.h"
#include "backends/cuda/parts.h"

#define NOT_SKIPPING UINT64_MAX

static _Atomic uint64_t counted_until = NOT_SKIPPING; /* a correlation id */

void gp_cuda_prepare_to_skip(void)
{
    gp_cuda_add_callback(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount);
}

void gp_cuda_count_skipped_before(uint32_t correlation)
{
    for (uint64_t until = counted_until; until != NOT_SKIPPING;) {
        int32_t step = (int32_t)(correlation - (uint32_t)until); /* the ids wrap around */
        if (step <= 0)
            return;
        if (!atomic_compare_exchange_weak(&counted_until, &until, correlation))
            continue;
        if (step > 1)
            gp_count_launches(false, (uint32_t)step - 1);
        return;
    }
}

void gp_cuda_note_light_call(uint32_t correlation, bool launches, bool is_muted)
{
    if (launches)
        gp_count_launches(!is_muted, 1);
    if (is_muted)
        atomic_compare_exchange_strong(&counted_until, &(uint64_t){NOT_SKIPPING}, correlation);
    else if (counted_until != NOT_SKIPPING)
        counted_until = NOT_SKIPPING;
}

void gp_cuda_count_skipped(void)
{
    if (counted_until != NOT_SKIPPING)
        gp_cuda.cuDeviceGetCount(&(int){0});
}
