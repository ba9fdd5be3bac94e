/* A profiler behind the register, as rocprofiler-sdk is. It wraps a function of each runtime, and
 * prints a line for each table and each call that it gets. */
#include <string.h>

#include "register.h"

#define HIP_SET_DEVICE 327

static __typeof__(hsa_queue_create) *next_create_queue;
static int (*next_set_device)(int device);

/* That it exists tells the register that there is a tool. */
void *rocprofiler_configure(void)
{
    return NULL;
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t private_size, uint32_t group_size, hsa_queue_t **queue)
{
    puts("sdk_queue");
    return next_create_queue(agent, size, type, on_error, data, private_size, group_size, queue);
}

static int set_device(int device)
{
    printf("sdk_set_device device=%d\n", device);
    return next_set_device(device);
}

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count)
{
    (void)version, (void)instance;
    REQUIRE(count == 1);
    printf("sdk_table name=%s\n", name);
    struct hsa_root_table *hsa = tables[0];
    struct hip_table *hip = tables[0];
    if (!strcmp(name, "hsa"))
        next_create_queue = replace_slot(&hsa->core->slots[CORE_QUEUE_CREATE], create_queue);
    else if (!strcmp(name, "hip"))
        next_set_device = replace_slot(&hip->slots[HIP_SET_DEVICE], set_device);
    return 0;
}
