/* A launch leaves the hot path when its kernel is new: the name in its record is defined at once,
 * so that it is known if the process is killed next. And each flush looks for the record of the
 * latest launch, which shows that CUPTI still writes for us. */
#include <errno.h>
#include <stdatomic.h>

#include "backends/cuda/parts.h"

#define FIRST_EPOCH 1

static struct gp_map known_kernels;          /* symbol's address and context -> epoch */
static _Atomic uint64_t epoch = FIRST_EPOCH; /* ends when a module is unloaded */
static _Atomic uint32_t open_captures;    /* launches into a graph under capture have no record */
static _Atomic uint32_t unchecked_launch; /* a correlation id; 0 if none */

void gp_cuda_module_unloads(void)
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

static uint64_t kernel_key(const CUpti_CallbackData *call)
{
    return (uintptr_t)call->symbolName ^ (uint64_t)call->contextUid << 48;
}

bool gp_cuda_kernel_is_new(const CUpti_CallbackData *call)
{
    if (!call->symbolName)
        return true;
    uint64_t now = atomic_load(&epoch);
    if (gp_map_get(&known_kernels, kernel_key(call)) == now)
        return false;
    int saved_errno = errno;
    if (now != FIRST_EPOCH)
        gp_cuda_expect_name(call->correlationId, call->symbolName);
    errno = saved_errno;
    return true;
}

void gp_cuda_kernel_launched(const CUpti_CallbackData *call, bool is_new)
{
    uint32_t launch = call->correlationId;
    if (!atomic_load(&open_captures))
        atomic_store_explicit(&unchecked_launch, launch, memory_order_release);
    if (!is_new)
        return;
    int saved_errno = errno;
    gp_cuda_scan_buffers();
    uint64_t now = atomic_load(&epoch);
    if (call->symbolName && gp_cuda_saw_launch(launch) &&
        (now == FIRST_EPOCH || gp_cuda_name_was_right(launch)))
        gp_map_put(&known_kernels, kernel_key(call), now);
    errno = saved_errno;
}

void gp_cuda_look_for_takeover(void)
{
    uint32_t launch = atomic_exchange(&unchecked_launch, 0);
    gp_cuda_scan_buffers();
    if ((launch && !gp_cuda_saw_launch(launch)) || !gp_cuda_is_attached())
        gp_notice(GP_MISSING, GP_CUDA_SOURCE,
                  "CUPTI stopped reporting kernels and copies, as it does when a tool in the "
                  "program takes its buffers or shuts it down; run without that tool, or leave "
                  "CUPTI to it with --trace markers");
}
