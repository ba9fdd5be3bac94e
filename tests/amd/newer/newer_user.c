/* newer-user SCENARIO...: uses what ROCr gained after 7.0. The rest of it is hsa-user. */
#include <hsa/hsa_ven_amd_loader.h>

#include "../user/hsa_user.h"
#include "newer.h"

enum {
    PACKETS = 64,
    BUFFER_BYTES = 1 << 16
};
static const hsa_signal_t none;

static struct queue_descriptor ordinary(void)
{
    return (struct queue_descriptor){.version = 1,
                                     .bytes = PACKETS * 64,
                                     .priority = HSA_AMD_QUEUE_PRIORITY_NORMAL,
                                     .type = HSA_QUEUE_TYPE_MULTI,
                                     .private_size = UINT32_MAX};
}

static void use_queue(hsa_queue_t *handle, int device, int number)
{
    REQUIRE(handle->size == PACKETS);
    struct queue queue = {handle, device, number,
                          load(device, "user-kernels.hsaco", "with_registers.kd")};
    dispatch(&queue, 3, none);
    drain(&queue);
    close_queue(&queue);
}

/* The bad ones fail, and the others of the same call work. */
static void described_queues(void)
{
    const uint32_t mask = 0x0f0f;
    struct queue_descriptor all[] = {ordinary(), ordinary(), ordinary(), ordinary(), ordinary()};
    all[1].bytes = 3 * PACKETS * 64;
    all[2].priority = HSA_AMD_QUEUE_PRIORITY_HIGH;
    all[2].mask = all[3].mask = &mask;
    all[2].mask_bits = 32;
    all[3].mask_bits = 5;
    all[4].priority = 7;
    hsa_agent_t gpu = machine.gpus[1];
    REQUIRE(hsa_amd_queue_create(gpu, all, 5) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    REQUIRE(!all[1].queue && !all[3].queue && !all[4].queue);
    REQUIRE(hsa_amd_queue_create(gpu, NULL, 1) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    REQUIRE(hsa_amd_queue_create(gpu, all, 0) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    uint32_t found[4];
    HSA(((hsa_status_t(*)(const hsa_queue_t *, uint32_t, uint32_t *))dlsym(
        RTLD_DEFAULT, "hsa_amd_queue_cu_get_mask"))(all[2].queue, 128, found));
    REQUIRE(found[0] == mask && !found[1]);
    printf("urgent queue=%p\n", (void *)all[2].queue);
    use_queue(all[0].queue, 1, 1);
    use_queue(all[2].queue, 1, 2);
}

static void use_described(struct queue_descriptor wanted)
{
    HSA(hsa_amd_queue_create(machine.gpus[0], &wanted, 1));
    use_queue(wanted.queue, 0, 1);
}

#define DESCRIBED_QUEUE(name, member, value)         \
    static void name(void)                           \
    {                                                \
        struct queue_descriptor wanted = ordinary(); \
        wanted.member = value;                       \
        use_described(wanted);                       \
    }
DESCRIBED_QUEUE(plain_queue, flags, 0)
DESCRIBED_QUEUE(device_queue, flags, 1)
DESCRIBED_QUEUE(sdma_queue, engine, ENGINE_SDMA)
DESCRIBED_QUEUE(later_descriptor, version, 2)
DESCRIBED_QUEUE(later_setting, traffic_class, 1)

static void counted_queue(void)
{
    hsa_queue_t *queue;
    HSA(hsa_amd_counted_queue_acquire(machine.gpus[0], HSA_QUEUE_TYPE_MULTI,
                                      HSA_AMD_QUEUE_PRIORITY_NORMAL, NULL, NULL, 0, &queue));
    use_queue(queue, 0, 1);
}

static void ask_for_doorbell(void)
{
    hsa_status_t (*ask)(hsa_queue_t *, int, void *) = dlsym(RTLD_DEFAULT, "hsa_amd_queue_get_info");
    struct queue queue = open_queue(0, PACKETS);
    uint64_t agent, doorbell;
    HSA(ask(queue.handle, 0, &agent));
    printf("doorbell given=%d\n", ask(queue.handle, 1, &doorbell) == HSA_STATUS_SUCCESS);
    close_queue(&queue);
}

/* ---- Packets ---- */

static void run_extended(const struct queue *queue, uint8_t format, void *arguments, uint64_t hints)
{
    hsa_signal_t after = new_signal(1), done = new_signal(1);
    struct extended_dispatch packet = {.header = HSA_PACKET_TYPE_INVALID,
                                       .format = format,
                                       .setup = 3,
                                       .block = {16, 4, 2},
                                       .clusters_x = 5,
                                       .clusters_y = 7,
                                       .clusters_z = 1,
                                       .cluster = {2, 1, 3},
                                       .lds = queue->code.lds + 256,
                                       .kernel = queue->code.kernel,
                                       .arguments = arguments,
                                       .after = after,
                                       .done = {done.handle | hints}};
    unsigned number = begin_ask();
    uint64_t index = hsa_queue_add_write_index_relaxed(queue->handle, 1);
    struct extended_dispatch *slot =
        (struct extended_dispatch *)queue->handle->base_address + index;
    *slot = packet;
    __atomic_store_n(&slot->header, HSA_PACKET_TYPE_VENDOR_SPECIFIC, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->handle->doorbell_signal, index);
    pop_range();
    print_ask("kernel grid=160,28,6 block=16,4,2", number, "hsa_signal_store_screlease", 0,
              queue->number);
    hsa_signal_store_screlease(after, 0);
    wait_for(done);
}

static void run_in_own_queue(uint8_t format, uint64_t hints)
{
    struct queue queue = open_queue(0, PACKETS);
    run_extended(&queue, format, NULL, hints);
    close_queue(&queue);
}

static void extended_dispatch(void)
{
    run_in_own_queue(FORMAT_EXTENDED_DISPATCH, 0);
}

/* The low bits of the handle ask for no timestamps and no interrupt. */
static void hinted_signal(void)
{
    run_in_own_queue(FORMAT_EXTENDED_DISPATCH, 2 << 4 | 1 << 1);
}

static void later_packet(void)
{
    run_in_own_queue(FORMAT_EXTENDED_DISPATCH + 1, 0);
}

/* Gives the kernel's descriptor waves of 32 and the most blocks of registers. */
static void most_registers(void)
{
    struct queue queue = open_queue(0, PACKETS);
    hsa_ven_amd_loader_1_00_pfn_t loader;
    HSA(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
    uint32_t *words;
    HSA(loader.hsa_ven_amd_loader_query_host_address((void *)queue.code.kernel,
                                                     (const void **)&words));
    words[12] |= 0x3f;
    words[14] |= 1 << 10;
    dispatch(&queue, 1, none);
    drain(&queue);
    close_queue(&queue);
}

static char *allocate(hsa_amd_memory_pool_t pool)
{
    void *memory;
    HSA(hsa_amd_memory_pool_allocate(pool, BUFFER_BYTES, 0, &memory));
    HSA(hsa_amd_agents_allow_access(machine.gpu_count, machine.gpus, NULL, memory));
    return memory;
}

/* 1000 bytes from an odd address, and then arguments that do not add up. */
static void unaligned_fills(void)
{
    struct queue queue = open_queue(0, PACKETS);
    queue.code = load(0, "newer-fill.hsaco", "__amd_rocclr_fillBufferUnAligned.kd");
    uint64_t *words = (uint64_t *)allocate(machine.host_pool), first = 0x10003;
    words[0] = first;
    words[6] = 61; /* units of 16 bytes */
    words[10] = 5 + 8 + 61 * 16 + 8;
    words[13] = first + words[10];
    memcpy(&words[15], (uint16_t[]){5, 1, 1, 3}, sizeof *words);
    run_extended(&queue, FORMAT_EXTENDED_DISPATCH, words, 0);
    words[13] = 0;
    run_extended(&queue, FORMAT_EXTENDED_DISPATCH, words, 0);
    close_queue(&queue);
}

/* ---- Copies ---- */

static struct copy_operation upload(uint64_t bytes, hsa_signal_t done)
{
    return (struct copy_operation){.version = 1,
                                   .done = done,
                                   .source = allocate(machine.host_pool),
                                   .source_agent = machine.cpu,
                                   .target_agent = machine.gpus[1],
                                   .target = allocate(machine.pools[1]),
                                   .size = bytes};
}

static struct copy_operation download(uint64_t bytes, hsa_signal_t done)
{
    struct copy_operation copy = upload(bytes, done), turned = copy;
    turned.source = copy.target, turned.source_agent = copy.target_agent;
    turned.target = copy.source, turned.target_agent = copy.source_agent;
    return turned;
}

static void expect(const char *kind, uint64_t bytes, const void *last_target)
{
    printf("operation kind=%s bytes=%lu last=%p\n", kind, bytes, last_target);
}

static void submit(const struct copy_operation *all, uint32_t count)
{
    hsa_signal_t gate = new_signal(1);
    struct copy_operation before[count];
    memcpy(before, all, sizeof before);
    HSA(hsa_amd_memory_async_batch_copy(all, count, 1, &gate));
    REQUIRE(!memcmp(before, all, sizeof before));
    hsa_signal_store_screlease(gate, 0);
    for (uint32_t i = 0; i < count; i++)
        if (all[i].size)
            wait_for(all[i].done);
}

static void simple_batches(void)
{
    hsa_signal_t shared = new_signal(2);
    struct copy_operation all[] = {upload(0, new_signal(1)), upload(1000, new_signal(1)),
                                   download(2000, new_signal(1)), upload(3000, shared),
                                   download(4000, shared)};
    submit(all, 5);
    for (int i = 1; i < 5; i++)
        expect(i % 2 ? "host_to_device" : "device_to_host", all[i].size, all[i].target);
}

static struct copy_operation with_lists(enum copy_type type, void *source, void *targets,
                                        uint64_t size)
{
    static hsa_agent_t agents[2];
    agents[0] = agents[1] = machine.gpus[1];
    return (struct copy_operation){.version = 1,
                                   .type = type,
                                   .entries = 2,
                                   .done = new_signal(1),
                                   .source = source,
                                   .source_agent = machine.cpu,
                                   .target_agent = {(uint64_t)agents},
                                   .target = targets,
                                   .size = size};
}

static void listed_batches(void)
{
    void *hosts[] = {allocate(machine.host_pool), allocate(machine.host_pool)}, *targets[4][2];
    for (int i = 0; i < 8; i++)
        targets[i / 2][i % 2] = allocate(machine.pools[1]);
    void *slots[] = {&hosts[0], &hosts[1]};
    uint64_t sizes[] = {5000, 600}, other_sizes[] = {7000, 800};
    struct box from[] = {{.memory = {hosts[0], 256, 4096}}, {.memory = {hosts[1], 256, 4096}}};
    struct box to[] = {{.memory = {targets[3][0], 256, 4096}},
                       {.memory = {targets[3][1], 256, 4096}}};
    hsa_dim3_t boxes[] = {{64, 3, 2}, {32, 5, 1}};
    struct copy_operation all[] = {
        with_lists(COPY_LINEAR, hosts, targets[0], (uint64_t)sizes),
        with_lists(COPY_BROADCAST, allocate(machine.pools[1]), targets[1], 900),
        with_lists(COPY_INDIRECT_SOURCE, slots, targets[2], (uint64_t)other_sizes),
        with_lists(COPY_BOXES, from, to, (uint64_t)boxes)};
    all[1].source_agent = machine.gpus[1];
    submit(all, 4);
    expect("host_to_device", 5600, targets[0][1]);
    expect("device_to_device", 1800, targets[1][1]);
    expect("host_to_device", 7800, targets[2][1]);
    expect("host_to_device", 544, targets[3][1]);
}

static void refused_batches(void)
{
    hsa_signal_t shared = new_signal(2);
    struct copy_operation all[] = {upload(100, new_signal(1)), upload(200, shared),
                                   with_lists(COPY_LINEAR, NULL, NULL, 0)};
    REQUIRE(hsa_amd_memory_async_batch_copy(all, 3, 0, NULL) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    REQUIRE(hsa_amd_memory_async_batch_copy(all, 0, 0, NULL) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    REQUIRE(hsa_amd_memory_async_batch_copy(NULL, 1, 0, NULL) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    REQUIRE(hsa_signal_load_relaxed(all[0].done) == 1 && hsa_signal_load_relaxed(shared) == 2);
}

static void later_batch(void)
{
    struct copy_operation copy = upload(100, new_signal(1));
    copy.version = 2;
    submit(&copy, 1);
}

static void later_operation(void)
{
    struct copy_operation copy = upload(100, new_signal(1));
    copy.type = COPY_OF_THE_FUTURE;
    submit(&copy, 1);
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

/* The linker calls it instead of hsa-user's main. */
int __wrap_main(int argc, char **argv) /* NOLINT(bugprone-reserved-identifier) */
{
    (void)argc;
    static const struct scenario scenarios[] = {
        SCENARIO(no_signal),         SCENARIO(described_queues),
        SCENARIO(plain_queue),       SCENARIO(device_queue),
        SCENARIO(sdma_queue),        SCENARIO(later_descriptor),
        SCENARIO(later_setting),     SCENARIO(counted_queue),
        SCENARIO(ask_for_doorbell),  SCENARIO(later_packet),
        SCENARIO(extended_dispatch), SCENARIO(most_registers),
        SCENARIO(unaligned_fills),   SCENARIO(simple_batches),
        SCENARIO(listed_batches),    SCENARIO(refused_batches),
        SCENARIO(later_batch),       SCENARIO(later_operation),
        SCENARIO(hinted_signal),     {0}};
    start();
    return run_scenarios(scenarios, argv);
}
