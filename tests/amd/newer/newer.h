/* What ROCr gained after 7.0, as the stand-in offers it. Written apart from the back end's. */
#ifndef GP_TEST_AMD_NEWER_H
#define GP_TEST_AMD_NEWER_H

#include <hsa/hsa_ext_amd.h>

enum {
    ENGINE_COMPUTE,
    ENGINE_SDMA
};

struct queue_descriptor {
    uint16_t version, flags;
    uint8_t engine, unused[3];
    uint32_t bytes, priority;
    void (*on_error)(hsa_status_t status, hsa_queue_t *queue, void *data);
    void *data;
    hsa_queue_t *queue;
    const uint32_t *mask;
    uint32_t type, private_size, mask_bits, unused_by_compute[3];
    uint32_t traffic_class, reserved[5];
};

enum copy_type {
    COPY_LINEAR,
    COPY_BROADCAST,
    COPY_INDIRECT_SOURCE = 3,
    COPY_BOXES = 6,
    COPY_OF_THE_FUTURE /* the stand-in takes it for a linear one */
};

struct box {
    hsa_pitched_ptr_t memory;
    hsa_dim3_t offset;
};

/* With entries, `source`, `target_agent`, `target` and `size` are the addresses of lists. */
struct copy_operation {
    uint16_t version, type, entries, traffic_class;
    hsa_signal_t done;
    void *source;
    hsa_agent_t source_agent, target_agent;
    void *target;
    uint64_t size, unused[9];
};

struct extended_dispatch {
    uint16_t header;
    uint8_t format, setup;
    uint16_t block[3], unused;
    uint32_t clusters_x;
    uint16_t clusters_y, clusters_z;
    uint8_t cluster[3], hints;
    uint32_t scratch, lds;
    uint64_t kernel;
    void *arguments;
    hsa_signal_t after, done;
};

enum {
    FORMAT_EXTENDED_DISPATCH = 3
};

hsa_status_t hsa_amd_queue_create(hsa_agent_t agent, struct queue_descriptor *descriptors,
                                  uint32_t count);
hsa_status_t hsa_amd_counted_queue_acquire(hsa_agent_t agent, uint32_t type, uint32_t priority,
                                           void (*on_error)(hsa_status_t, hsa_queue_t *, void *),
                                           void *data, uint64_t flags, hsa_queue_t **queue);
hsa_status_t hsa_amd_memory_async_batch_copy(const struct copy_operation *operations,
                                             uint32_t count, uint32_t wait_count,
                                             const hsa_signal_t *waits);

/* The table that the runtime's exports go through. */
extern struct hsa_root_table *newer_tables;

#endif
