/* Another HSA tool, of the usual kind: it makes its own intercept queues, and has each kernel and
 * copy complete on a signal of its own. It prints the times that it gets. */
#include <hsa/amd_hsa_signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tables.h"

/* The headers of ROCm 5.2 lack it. */
typedef hsa_status_t engine_copier(void *target, hsa_agent_t target_agent, const void *source,
                                   hsa_agent_t source_agent, size_t size, uint32_t wait_count,
                                   const hsa_signal_t *waits, hsa_signal_t done, uint32_t engine,
                                   bool force_engine);

struct pending {
    hsa_signal_t ours, theirs;
    hsa_agent_t agent; /* of a kernel */
};

static struct interception interception;
static __typeof__(hsa_amd_memory_async_copy) *next_copy;
static engine_copier *next_copy_on_engine;
static _Atomic unsigned in_flight;

static void print_times(const struct pending *work)
{
    hsa_amd_profiling_dispatch_time_t kernel;
    hsa_amd_profiling_async_copy_time_t copy;
    if (work->agent.handle) {
        HSA(hsa_amd_profiling_get_dispatch_time(work->agent, work->ours, &kernel));
        printf("rival_dispatch begin=%lu end=%lu\n", kernel.start, kernel.end);
    } else {
        HSA(hsa_amd_profiling_get_async_copy_time(work->ours, &copy));
        printf("rival_copy begin=%lu end=%lu\n", copy.start, copy.end);
    }
}

static bool on_completion(hsa_signal_value_t value, void *argument)
{
    (void)value;
    struct pending *work = argument;
    print_times(work);
    if (work->theirs.handle) {
        const amd_signal_t *ours = (const amd_signal_t *)work->ours.handle;
        amd_signal_t *theirs = (amd_signal_t *)work->theirs.handle;
        theirs->start_ts = ours->start_ts;
        theirs->end_ts = ours->end_ts;
        hsa_signal_subtract_screlease(work->theirs, 1);
    }
    HSA(hsa_signal_destroy(work->ours));
    free(work);
    in_flight--;
    return false;
}

static hsa_signal_t swap(hsa_signal_t theirs, hsa_agent_t agent)
{
    hsa_signal_t ours;
    HSA(hsa_signal_create(1, 0, NULL, &ours));
    struct pending *work = malloc(sizeof *work);
    REQUIRE(work);
    *work = (struct pending){ours, theirs, agent};
    in_flight++;
    HSA(hsa_amd_signal_async_handler(ours, HSA_SIGNAL_CONDITION_LT, 1, on_completion, work));
    return ours;
}

static void on_packets(const void *packets, uint64_t count, uint64_t index, void *agent,
                       packet_writer *write)
{
    (void)index;
    for (uint64_t i = 0; i < count; i++) {
        hsa_kernel_dispatch_packet_t packet = ((const hsa_kernel_dispatch_packet_t *)packets)[i];
        if (is_dispatch(&packet))
            packet.completion_signal =
                swap(packet.completion_signal, (hsa_agent_t){(uint64_t)agent});
        write(&packet, 1);
    }
}

static void drain(void)
{
    while (in_flight)
        usleep(100);
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t private_size, uint32_t group_size, hsa_queue_t **queue)
{
    HSA(interception.create_queue(agent, size, type, on_error, data, private_size, group_size,
                                  queue));
    HSA(hsa_amd_profiling_set_profiler_enabled(*queue, 1));
    HSA(interception.add_handler(*queue, on_packets, (void *)agent.handle));
    REQUIRE(atexit(drain) == 0);
    return HSA_STATUS_SUCCESS;
}

static hsa_signal_t swap_for_copy(hsa_signal_t theirs)
{
    HSA(hsa_amd_profiling_async_copy_enable(true));
    return swap(theirs, (hsa_agent_t){0});
}

static hsa_status_t copy(void *target, hsa_agent_t target_agent, const void *source,
                         hsa_agent_t source_agent, size_t size, uint32_t wait_count,
                         const hsa_signal_t *waits, hsa_signal_t done)
{
    return next_copy(target, target_agent, source, source_agent, size, wait_count, waits,
                     swap_for_copy(done));
}

static hsa_status_t copy_on_engine(void *target, hsa_agent_t target_agent, const void *source,
                                   hsa_agent_t source_agent, size_t size, uint32_t wait_count,
                                   const hsa_signal_t *waits, hsa_signal_t done, uint32_t engine,
                                   bool force_engine)
{
    return next_copy_on_engine(target, target_agent, source, source_agent, size, wait_count, waits,
                               swap_for_copy(done), engine, force_engine);
}

bool OnLoad(struct hsa_root_table *root)
{
    interception = find_interception(root->amd);
    root->core->slots[CORE_QUEUE_CREATE] = create_queue;
    next_copy = replace_slot(&root->amd->slots[AMD_ASYNC_COPY], copy);
    if (root->amd->version.size >= hsa_table_size(AMD_SLOTS_IN_5_6))
        next_copy_on_engine =
            replace_slot(&root->amd->slots[AMD_ASYNC_COPY_ON_ENGINE], copy_on_engine);
    return true;
}
