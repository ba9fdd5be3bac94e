/* Preloaded, it makes HIP 6.3 use ROCr as a later HIP does: queues from descriptors, packets
 * reserved by compare-and-swap, extended dispatches, and copies in batches. */
#include "../register/tables.h"
#include "newer.h"

enum {
    CORE_LOAD_WRITE_INDEX = 14,
    CORE_SWAP_WRITE_INDEX = 20
};

#define CORE(slot, function) ((__typeof__(function) *)newer_tables->core->slots[slot])

static struct extended_dispatch extend(const hsa_kernel_dispatch_packet_t *old)
{
    uint32_t blocks[] = {old->grid_size_x / old->workgroup_size_x,
                         old->grid_size_y / old->workgroup_size_y,
                         old->grid_size_z / old->workgroup_size_z};
    uint8_t cluster[3];
    for (int i = 0; i < 3; i++)
        cluster[i] = blocks[i] % 2 == 0 ? 2 : blocks[i] % 3 == 0 ? 3 : 1;
    return (struct extended_dispatch){
        .header = (old->header & ~0xff) | HSA_PACKET_TYPE_VENDOR_SPECIFIC,
        .format = FORMAT_EXTENDED_DISPATCH,
        .setup = old->setup,
        .block = {old->workgroup_size_x, old->workgroup_size_y, old->workgroup_size_z},
        .clusters_x = blocks[0] / cluster[0],
        .clusters_y = blocks[1] / cluster[1],
        .clusters_z = blocks[2] / cluster[2],
        .cluster = {cluster[0], cluster[1], cluster[2]},
        .scratch = old->private_segment_size,
        .lds = old->group_segment_size,
        .kernel = old->kernel_object,
        .arguments = old->kernarg_address,
        .done = old->completion_signal};
}

static bool has_whole_blocks(const hsa_kernel_dispatch_packet_t *packet)
{
    return !(packet->grid_size_x % packet->workgroup_size_x ||
             packet->grid_size_y % packet->workgroup_size_y ||
             packet->grid_size_z % packet->workgroup_size_z);
}

/* The latest handler is the first to run, so gpuprof sees what this one writes. ROCr 6.3 gives a
 * handler one packet at a time, and can only find scratch memory for an ordinary dispatch. */
static void rewrite(const void *packets, uint64_t count, uint64_t index, void *data,
                    packet_writer *write)
{
    (void)index, (void)data;
    const hsa_kernel_dispatch_packet_t *packet = packets;
    REQUIRE(count == 1);
    struct extended_dispatch extended;
    if (is_dispatch(packet) && has_whole_blocks(packet) && !packet->private_segment_size) {
        extended = extend(packet);
        packets = &extended;
    }
    write(packets, 1);
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*callback)(hsa_status_t, hsa_queue_t *, void *), void *data,
                              uint32_t private_segment_size, uint32_t group_segment_size,
                              hsa_queue_t **queue)
{
    (void)group_segment_size;
    const char *in_device_memory = getenv("DEBUG_CLR_AQL_DEV_QUEUE");
    struct queue_descriptor wanted = {.version = 1,
                                      .flags = !in_device_memory || *in_device_memory != '0',
                                      .bytes = size * 64,
                                      .priority = HSA_AMD_QUEUE_PRIORITY_NORMAL,
                                      .on_error = callback,
                                      .data = data,
                                      .type = type,
                                      .private_size = private_segment_size};
    HSA(hsa_amd_queue_create(agent, &wanted, 1));
    *queue = wanted.queue;
    find_interception(newer_tables->amd).add_handler(*queue, rewrite, NULL); /* if gpuprof has it */
    return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t value)
{
    __auto_type swap = CORE(CORE_SWAP_WRITE_INDEX, hsa_queue_cas_write_index_screlease);
    uint64_t index = CORE(CORE_LOAD_WRITE_INDEX, hsa_queue_load_write_index_relaxed)(queue);
    REQUIRE(swap(queue, index + 1000, index + 1001) != index + 1000); /* as if it had lost a race */
    for (uint64_t found; (found = swap(queue, index, index + value)) != index;)
        index = found;
    return index;
}

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t dst_agent, const void *src,
                                       hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                                       const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal)
{
    struct copy_operation copy = {.version = 1,
                                  .done = completion_signal,
                                  .source = (void *)src,
                                  .source_agent = src_agent,
                                  .target_agent = dst_agent,
                                  .target = dst,
                                  .size = size};
    return hsa_amd_memory_async_batch_copy(&copy, 1, num_dep_signals, dep_signals);
}

/* The engine and whether to force it follow. */
hsa_status_t hsa_amd_memory_async_copy_on_engine(void *, hsa_agent_t, const void *, hsa_agent_t,
                                                 size_t, uint32_t, const hsa_signal_t *,
                                                 hsa_signal_t)
    __attribute__((alias("hsa_amd_memory_async_copy")));
