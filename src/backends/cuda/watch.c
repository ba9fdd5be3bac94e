/* A launch leaves the hot path when its kernel is new: the name in its record is defined at once,
 * so that it is known if the process is killed next. And each flush looks for the record of the
 * latest launch, which shows that CUPTI still writes for us. */
#include <errno.h>
#include <stdatomic.h>

#include "backends/cuda/parts.h"

#define KNOWN_BITS 12

static _Atomic uint64_t known_kernels[1 << KNOWN_BITS]; /* a cache of their keys */
static _Atomic bool has_unloaded;
static _Atomic uint32_t open_captures;    /* launches into a graph under capture have no record */
static _Atomic uint32_t unchecked_launch; /* a correlation id; 0 if none */

void gp_cuda_module_unloads(void)
{
    atomic_store(&has_unloaded, true);
    for (size_t i = 0; i < 1 << KNOWN_BITS; i++)
        atomic_store_explicit(&known_kernels[i], 0, memory_order_relaxed);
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

bool gp_cuda_is_capturing(void)
{
    return atomic_load(&open_captures);
}

static uint64_t kernel_key(const CUpti_CallbackData *call)
{
    return (uintptr_t)call->symbolName ^ (uint64_t)call->contextUid << 48;
}

static _Atomic uint64_t *place_of(uint64_t key)
{
    return &known_kernels[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_BITS)];
}

GP_COLD static void before_new_kernel(const CUpti_CallbackData *call)
{
    int saved_errno = errno;
    if (call->symbolName && atomic_load(&has_unloaded))
        gp_cuda_expect_name(call->correlationId, call->symbolName);
    errno = saved_errno;
}

bool gp_cuda_kernel_is_new(const CUpti_CallbackData *call)
{
    if (call->symbolName && atomic_load(place_of(kernel_key(call))) == kernel_key(call))
        return false;
    before_new_kernel(call);
    return true;
}

GP_COLD static void after_new_kernel(const CUpti_CallbackData *call)
{
    uint32_t launch = call->correlationId;
    int saved_errno = errno;
    gp_cuda_scan_buffers();
    if (gp_cuda_saw_launch(launch) &&
        (!atomic_load(&has_unloaded) || gp_cuda_name_was_right(launch)))
        atomic_store(place_of(kernel_key(call)), kernel_key(call));
    errno = saved_errno;
}

void gp_cuda_kernel_launched(const CUpti_CallbackData *call, bool is_new)
{
    if (!atomic_load(&open_captures))
        atomic_store_explicit(&unchecked_launch, call->correlationId, memory_order_release);
    if (is_new)
        after_new_kernel(call);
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
