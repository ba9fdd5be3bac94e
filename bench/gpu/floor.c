/* The least that tracing can cost: a CUPTI client that asks for the records of kernels, copies and
 * fills, and discards them. It is loaded through CUDA_INJECTION64_PATH. With FLOOR_IS_OFF set it
 * switches them off again at once, which shows what CUPTI goes on costing. */
#include <stdio.h>
#include <stdlib.h>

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

GP_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
    struct gp_cuda_failure failure;
    if (!gp_cuda_load_driver(&failure) || !gp_cuda_load_cupti(&failure)) {
        fprintf(stderr, "floor: %s\n", failure.reason);
        exit(1);
    }
    gp_cuda.cuptiActivityRegisterCallbacks(lend, discard);
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                               CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        gp_cuda.cuptiActivityEnable(kinds[i]);
        if (getenv("FLOOR_IS_OFF"))
            gp_cuda.cuptiActivityDisable(kinds[i]);
    }
    atexit(finish);
    return 1;
}
