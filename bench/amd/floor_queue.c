/* The floor of a launch: an intercept queue that gives each kernel a signal from a pool. A thread
 * reads the times from the signals, drops them and refills the pool, so the launching thread never
 * touches a signal, takes a lock or makes a system call. A kernel that has a signal, as all do
 * while HIP 5.2 has a tracer, costs it nothing more. */
#include <hsa/amd_hsa_signal.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tables.h"

#define RING_SLOTS (1 << 16) /* more than the two rings of an intercept queue hold */
#define POLL_US 1000
#define CACHE_LINE 64

/* For one thread that adds and one that takes. */
struct ring {
    _Alignas(CACHE_LINE) _Atomic uint64_t added;
    _Alignas(CACHE_LINE) _Atomic uint64_t taken;
    _Alignas(CACHE_LINE) amd_signal_t *signals[RING_SLOTS];
};

static struct ring spare, running;
static struct interception interception;
static pthread_t reaper;
static atomic_bool exiting;
static volatile uint64_t last_duration;
static bool saw_packets;

static void add(struct ring *ring, amd_signal_t *signal)
{
    uint64_t added = atomic_load_explicit(&ring->added, memory_order_relaxed);
    ring->signals[added % RING_SLOTS] = signal;
    atomic_store_explicit(&ring->added, added + 1, memory_order_release);
}

static amd_signal_t *oldest(struct ring *ring)
{
    uint64_t taken = atomic_load_explicit(&ring->taken, memory_order_relaxed);
    bool is_empty = taken == atomic_load_explicit(&ring->added, memory_order_acquire);
    return is_empty ? NULL : ring->signals[taken % RING_SLOTS];
}

static void drop_oldest(struct ring *ring)
{
    uint64_t taken = atomic_load_explicit(&ring->taken, memory_order_relaxed);
    atomic_store_explicit(&ring->taken, taken + 1, memory_order_relaxed);
}

static void *reap(void *unused)
{
    do {
        usleep(POLL_US);
        for (amd_signal_t *signal; (signal = oldest(&running)) && signal->value == 0;) {
            last_duration = signal->end_ts - signal->start_ts;
            signal->value = 1;
            drop_oldest(&running);
            add(&spare, signal);
        }
    } while (!exiting);
    return unused;
}

static hsa_signal_t lend_signal(void)
{
    hsa_signal_t signal = {(uint64_t)oldest(&spare)};
    if (signal.handle)
        drop_oldest(&spare);
    else /* of the kind that raises no interrupt */
        HSA(hsa_amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal));
    add(&running, (amd_signal_t *)signal.handle);
    return signal;
}

static void on_packets(const void *packets, uint64_t count, uint64_t index, void *data,
                       packet_writer *write)
{
    (void)index, (void)data;
    saw_packets = true;
    for (uint64_t i = 0; i < count; i++) {
        hsa_kernel_dispatch_packet_t packet = ((const hsa_kernel_dispatch_packet_t *)packets)[i];
        if (is_dispatch(&packet) && !packet.completion_signal.handle)
            packet.completion_signal = lend_signal();
        write(&packet, 1);
    }
}

static void stop(void)
{
    exiting = true;
    pthread_join(reaper, NULL);
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t private_size, uint32_t group_size, hsa_queue_t **queue)
{
    REQUIRE(!reaper && 2 * size < RING_SLOTS); /* the benchmark has one queue */
    HSA(interception.create_queue(agent, size, type, on_error, data, private_size, group_size,
                                  queue));
    HSA(hsa_amd_profiling_set_profiler_enabled(*queue, 1));
    HSA(interception.add_handler(*queue, on_packets, NULL));
    REQUIRE(pthread_create(&reaper, NULL, reap, NULL) == 0 && atexit(stop) == 0);
    return HSA_STATUS_SUCCESS;
}

/* Otherwise a hook that failed would pass for a fast one. */
__attribute__((destructor)) static void check_use(void)
{
    REQUIRE(saw_packets);
}

bool OnLoad(struct hsa_root_table *root)
{
    interception = find_interception(root->amd);
    root->core->slots[CORE_QUEUE_CREATE] = create_queue;
    return true;
}
