/* A launch leaves the hot path when its kernel is new, and once per flush for each kernel. Then
 * the name in its record is defined, so that it is known if the process is killed next; and it
 * serves as a sample that CUPTI still writes for us. */
#include <errno.h>
#include <stdatomic.h>

#include "backends/cuda/parts.h"

static struct gp_map checked_kernels; /* symbol's address and context -> epoch */
static _Atomic uint64_t epoch = 1;
static _Atomic uint32_t open_captures;  /* launches into a graph under capture have no record */
static _Atomic uint32_t missing_launch; /* a correlation id; 0 if none */

void gp_cuda_forget_kernels(void)
{
    atomic_fetch_add(&epoch, 1);
}

void gp_cuda_capture_began(void)
{
    atomic_fetch_add(&open_captures, 1);
}

void gp_cuda_capture_ended(void)
{
    uint32_t open = atomic_load(&open_captures);
    while (open && !atomic_compare_exchange_weak(&open_captures, &open, open - 1))
        continue;
}

/* CUPTI tells nobody that it turned a tool away, but leaves the error in the thread that asked. */
void gp_cuda_look_for_refused_tool(void)
{
    if (gp_cuda.cuptiGetLastError() == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        gp_notice(GP_NOTE, GP_CUDA_SOURCE,
                  "a tool in the program (such as torch.profiler) asked for CUPTI, which serves "
                  "one at a time, so it saw no GPU work; to leave CUPTI to it, record with "
                  "--trace markers");
}

void gp_cuda_kernel_launched(const CUpti_CallbackData *call)
{
    uint64_t key = (uintptr_t)call->symbolName ^ (uint64_t)call->contextUid << 48;
    uint64_t now = atomic_load_explicit(&epoch, memory_order_relaxed);
    if (call->symbolName && gp_map_get(&checked_kernels, key) == now)
        return;

    int saved_errno = errno;
    gp_cuda_look_for_refused_tool();
    gp_cuda_scan_buffers();
    if (!gp_cuda_saw_launch(call->correlationId)) {
        if (!atomic_load(&open_captures))
            atomic_store(&missing_launch, call->correlationId);
    } else if (call->symbolName) {
        gp_map_put(&checked_kernels, key, now);
    }
    errno = saved_errno;
}

void gp_cuda_look_for_takeover(void)
{
    gp_cuda_forget_kernels();
    uint32_t launch = atomic_exchange(&missing_launch, 0);
    gp_cuda_scan_buffers();
    if ((launch && !gp_cuda_saw_launch(launch)) || !gp_cuda_is_attached())
        gp_notice(GP_MISSING, GP_CUDA_SOURCE,
                  "CUPTI stopped reporting kernels and copies, as it does when a tool in the "
                  "program takes its buffers or shuts it down; run without that tool, or leave "
                  "CUPTI to it with --trace markers");
}
