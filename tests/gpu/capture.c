/* Prints what CUPTI does in a program of one thread, as a tape for tests/cuda to replay:
 *
 *   version NUMBER                   of CUPTI
 *   kind TAG SIZE                    of an activity record
 *   enter DOMAIN ID NAME CORRELATION NS SYMBOL ARGUMENTS
 *   leave DOMAIN ID RESULT
 *   record INDEX KERNEL BYTES        a record appeared in the buffer
 *   done INDEX BYTES                 a flush changed it
 *
 * Bytes are in hex, and "-" stands for nothing. The program's own lines fall in between. */
#include <cupti.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/parts.h"
#include "format/clock.h"

#define BUFFER_SIZE ((size_t)64 << 10)
#define BUFFER_LIMIT 64

static struct gp_foreign_layout layout;
static _Alignas(8) uint8_t buffers[BUFFER_LIMIT][BUFFER_SIZE];
static uint8_t printed[BUFFER_LIMIT][BUFFER_SIZE];
static size_t buffer_count;

static void print_bytes(const uint8_t *bytes, size_t size)
{
    printf(size ? " " : " -");
    for (size_t i = 0; i < size; i++)
        printf("%02x", bytes[i]);
    printf("\n");
}

static void print_changes(void)
{
    unsigned index = 0;
    for (size_t i = 0; i < buffer_count; i++) {
        const struct gp_foreign_kind *kind;
        for (size_t at = 0; (kind = gp_foreign_kind(&layout, *(uint32_t *)&buffers[i][at]));
             at += kind->size, index++) {
            const uint8_t *record = &buffers[i][at];
            if (!memcmp(record, &printed[i][at], kind->size))
                continue;
            if (printed[i][at])
                printf("done %u", index);
            else if (kind->work_class == GP_WORK_KERNEL)
                printf("record %u %s", index, ((const CUpti_ActivityKernel9 *)record)->name);
            else
                printf("record %u -", index);
            print_bytes(memcpy(&printed[i][at], record, kind->size), kind->size);
        }
    }
}

static void flush(void)
{
    gp_cuda.cuptiActivityFlushAll(0);
    print_changes();
}

static size_t arguments_size(const char *name)
{
    return !strcmp(name, "cudaMemcpy_v3020")         ? sizeof(cudaMemcpy_v3020_params)
           : !strcmp(name, "cudaLaunchKernel_v7000") ? sizeof(cudaLaunchKernel_v7000_params)
                                                     : 0;
}

static void callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const void *data)
{
    (void)context;
    const CUpti_CallbackData *call = data;
    const char *name = "-";
    gp_cuda.cuptiGetCallbackName(domain, id, &name);
    print_changes();
    if (call->callbackSite == CUPTI_API_ENTER) {
        bool has_symbol = strstr(name, "LaunchKernel") && call->symbolName;
        printf("enter %d %u %s %u %" PRIu64 " %s", domain, id, name, call->correlationId,
               gp_boot_ns(), has_symbol ? call->symbolName : "-");
        print_bytes(call->functionParams, arguments_size(name));
        return;
    }
    bool waited = strstr(name, "Synchronize") || strstr(name, "Free");
    if (waited && domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        flush();
    printf("leave %d %u %d\n", domain, id, *(const int *)call->functionReturnValue);
}

static void lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = buffer_count < BUFFER_LIMIT ? buffers[buffer_count++] : NULL;
    *size = BUFFER_SIZE / 2; /* zeros always follow the last record */
    *record_limit = 0;
}

static void keep(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)buffer, (void)size, (void)used;
}

GP_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
    struct gp_cuda_failure failure;
    if (!gp_cuda_load_driver(&failure) || !gp_cuda_load_cupti(&failure) ||
        !gp_cuda_measure_layout(&layout, &failure)) {
        fprintf(stderr, "capture: %s\n", failure.reason);
        exit(1);
    }
    uint32_t version = 0;
    gp_cuda.cuptiGetVersion(&version);
    printf("version %u\n", version);

    CUpti_SubscriberHandle subscriber;
    gp_cuda.cuptiSubscribe(&subscriber, callback, NULL);
    for (CUpti_CallbackId id = 1; id < 2048; id++) {
        gp_cuda.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        gp_cuda.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
    gp_cuda.cuptiActivityRegisterTimestampCallback(gp_boot_ns);
    gp_cuda.cuptiActivityRegisterCallbacks(lend, keep);
    for (uint32_t i = 0; i < layout.kind_count; i++) {
        printf("kind %u %u\n", layout.kinds[i].tag, layout.kinds[i].size);
        gp_cuda.cuptiActivityEnable(layout.kinds[i].tag);
    }
    return 1;
}
