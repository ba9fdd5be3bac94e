/* The least that tracing can cost: a CUPTI client that asks for the records of kernels, copies and
 * fills, and discards them. It is loaded through CUDA_INJECTION64_PATH. With FLOOR_IS_PAUSED set
 * it leaves switching them to the program, and FLOOR_CALLS_BACK adds an empty callback to launches.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/parts.h"

#define BUFFER_SIZE ((size_t)4 << 20)

static _Atomic size_t discarded_bytes;

static void lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *record_limit = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    discarded_bytes += used;
    free(buffer);
}

/* The benchmark looks for this line: a floor that traced nothing would be too low. */
static void finish(void)
{
    gp_cuda.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("floor discarded_bytes=%zu\n", (size_t)discarded_bytes);
}

static void ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static void follow_launches(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    for (CUpti_CallbackId id = 1; id < GP_CUDA_CALLBACK_LIMIT; id++) {
        const char *name = NULL;
        if (!gp_cuda.cuptiGetCallbackName(domain, id, &name) && name && strstr(name, "Launch"))
            gp_cuda.cuptiEnableCallback(1, subscriber, domain, id);
    }
}

GP_EXPORT void switch_records(bool on);
GP_EXPORT int InitializeInjection(void);

void switch_records(bool on)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                               CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET};
    for (size_t i = 0; i < GP_COUNT_OF(kinds); i++)
        (on ? gp_cuda.cuptiActivityEnable : gp_cuda.cuptiActivityDisable)(kinds[i]);
}

int InitializeInjection(void)
{
    struct gp_cuda_failure failure;
    if (!gp_cuda_load_driver(&failure) || !gp_cuda_load_cupti(&failure)) {
        fprintf(stderr, "floor: %s\n", failure.reason);
        exit(1);
    }
    gp_cuda.cuptiActivityRegisterCallbacks(lend, discard);
    CUpti_SubscriberHandle subscriber;
    if (getenv("FLOOR_CALLS_BACK") && !gp_cuda.cuptiSubscribe(&subscriber, ignore, NULL)) {
        follow_launches(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
        follow_launches(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    }
    if (!getenv("FLOOR_IS_PAUSED"))
        switch_records(true);
    atexit(finish);
    return 1;
}
