/* Host-trap PC sampling: the driver's ioctl, and the effect of ROCr's trap handler.
 * While a kernel runs, one sample is taken at each multiple of the interval; the nth sample
 * of a dispatch lands on the kernel's nth instruction. */
#include "sim.h"

#include <errno.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ven_amd_pc_sampling.h>
#include <hsakmt/hsakmttypes.h>

/* The ioctl exists only in AMD's out-of-tree driver, so no installed header describes it. */
enum {
    QUERY,
    CREATE,
    DESTROY,
    START,
    STOP
};
struct request {
    HsaPcSamplingInfo *configs;
    uint32_t config_count, op, gpu_id, trace_id, flags, unused;
};

/* What the first pointer in the trap handler's memory points at: a double buffer. */
struct device_buffers {
    uint64_t cursor; /* bit 63 picks the half; the rest counts attempts to write to it */
    uint32_t capacity, unused;
    struct {
        uint32_t written, watermark;
        uint64_t full_signal;
    } half[2];
    uint64_t padding[2];
    perf_sample_hosttrap_v1_t samples[];
};

static struct sampler {
    uint64_t trap_memory, interval_ns;
    bool running;
} samplers[MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void pcs_set_trap_memory(int gpu, uint64_t tma)
{
    pthread_mutex_lock(&lock);
    samplers[gpu].trap_memory = tma;
    pthread_mutex_unlock(&lock);
}

static int serve(struct sampler *s, struct request *r)
{
    const HsaPcSamplingInfo offered = {.value_min = 1,
                                       .value_max = UINT32_MAX,
                                       .method = HSA_PC_SAMPLING_METHOD_KIND_HOSTTRAP_V1,
                                       .units = HSA_PC_SAMPLING_UNIT_INTERVAL_MICROSECONDS};
    switch (r->op) {
    case QUERY:
        if (r->configs && r->config_count)
            r->configs[0] = offered;
        r->config_count = 1;
        return 0;
    case CREATE:
        if (s->interval_ns)
            return -EBUSY;
        if (r->configs->method != offered.method || r->configs->units != offered.units ||
            r->configs->value < offered.value_min || r->configs->value > offered.value_max)
            return -EINVAL;
        s->interval_ns = r->configs->value * 1000;
        r->trace_id = 1;
        return 0;
    case DESTROY:
        s->running = false;
        s->interval_ns = 0;
        return 0;
    case START:
    case STOP:
        if (!s->interval_ns)
            return -EINVAL;
        if (s->running == (r->op == START))
            return -EALREADY;
        s->running = r->op == START;
        return 0;
    }
    return -EINVAL;
}

int pcs_ioctl(void *arg)
{
    struct request *r = arg;
    int gpu = gpu_from_id(r->gpu_id);
    if (gpu < 0)
        return -EINVAL;
    pthread_mutex_lock(&lock);
    int result = serve(&samplers[gpu], r);
    pthread_mutex_unlock(&lock);
    return result;
}

/* Returns false if the half in use is full, which loses the sample. */
static bool store_sample(int gpu, uint64_t trap_memory, const perf_sample_hosttrap_v1_t *sample)
{
    uint64_t va = *(uint64_t *)gpu_ptr(gpu, trap_memory, sizeof va);
    struct device_buffers *b = gpu_ptr(gpu, va, sizeof *b);
    uint64_t cursor = __atomic_fetch_add(&b->cursor, 1, __ATOMIC_SEQ_CST);
    uint64_t half = cursor >> 63, slot = cursor & INT64_MAX;
    if (slot >= b->capacity)
        return false;
    b->samples[half * b->capacity + slot] = *sample;
    if (__atomic_fetch_add(&b->half[half].written, 1, __ATOMIC_SEQ_CST) ==
        b->half[half].watermark) {
        amd_signal_t *full = gpu_ptr(gpu, b->half[half].full_signal, sizeof *full);
        STORE(&full->value, 0);
        signal_interrupt(gpu, full->event_mailbox_ptr, full->event_id);
    }
    return true;
}

static void take_sample(struct queue *q, const struct dispatch *d, uint64_t nth, uint64_t time)
{
    uint64_t packet_slot = d->index % (q->ring_bytes / sizeof(hsa_kernel_dispatch_packet_t));
    perf_sample_hosttrap_v1_t sample = {
        .pc = kernel_instruction(q->gpu, d->kernel, nth),
        .exec_mask = UINT64_MAX,
        .workgroup_id_x = (time - d->begin) * d->groups[0] / (d->end - d->begin),
        .hw_id = nth % (GPU_CUS / GPU_SHADER_ENGINES) << 8 | nth % GPU_SHADER_ENGINES << 13,
        .timestamp = gpu_ticks(q->gpu, time),
        .correlation_id = (uint64_t)q->id << 32 | packet_slot,
    };
    bool stored = store_sample(q->gpu, samplers[q->gpu].trap_memory, &sample);
    truth("sample", q->gpu, "queue=%u index=%lu pc=%#lx offset=%#lx time=%lu lost=%d name=%s",
          q->id, d->index, sample.pc, sample.pc - d->kernel->load_base, time, !stored,
          d->kernel->name);
}

void pcs_sample_dispatch(struct queue *q, const struct dispatch *d)
{
    struct sampler *s = &samplers[q->gpu];
    uint64_t interval = LOAD(&s->interval_ns);
    if (!interval)
        return;
    uint64_t nth = 0;
    for (uint64_t time = (d->begin / interval + 1) * interval; time < d->end; time += interval) {
        wait_until(time);
        pthread_mutex_lock(&lock);
        if (s->running && s->trap_memory)
            take_sample(q, d, nth++, time);
        pthread_mutex_unlock(&lock);
    }
}
