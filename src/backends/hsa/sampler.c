/* A sampling session on each GPU that gets a queue, and the thread that fetches their samples. */
#include "backends/hsa/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/clock.h"

#define FLUSH_PERIOD_NS (50 * GP_NS_PER_MS)
#define PATIENCE_NS (5 * GP_NS_PER_S)
#define BUFFER_BYTES (4 << 20) /* the device has two buffers of half as much */
#define ATTEMPTS 10

typedef hsa_status_t session_maker(uint32_t reservation, hsa_agent_t agent, uint32_t method,
                                   uint32_t unit, size_t interval, size_t latency_us,
                                   size_t buffer_size, __typeof__(gp_hsa_receive_samples) *receive,
                                   void *sampler, uint64_t *session);
typedef hsa_status_t session_function(uint64_t session);
#define ON_SESSION(action, sampler) \
    ((session_function *)gp_hsa_originals[GP_HSA_hsa_ven_amd_pcs_##action])((sampler)->session)

static struct gp_worker recorder;
static _Atomic bool must_end, must_settle;
static _Atomic uint64_t overdue_from_ns;

/* A recording without samples lacks nothing if a tool gets none. */
static const char *troubled_source(void)
{
    return gp_hsa_records_samples ? GP_HSA_SOURCE : GP_CLIENTS;
}

static void flush(const struct gp_hsa_sampler *sampler)
{
    hsa_status_t status = ON_SESSION(flush, sampler);
    if (!status)
        return;
    gp_hsa_distrust_slots();
    gp_notice(GP_MISSING, troubled_source(),
              "ROCr failed to hand over samples of %s (status 0x%x); see 'sudo dmesg'",
              sampler->gpu->name, status);
}

static void close_sessions(void)
{
    pthread_mutex_lock(&gp_hsa_own->samplers_lock);
    for (struct gp_hsa_sampler *sampler = gp_hsa_own->samplers; sampler; sampler = sampler->next) {
        ON_SESSION(stop, sampler);
        flush(sampler);
        ON_SESSION(destroy, sampler);
        gp_hsa_define_sampler(sampler);
    }
    gp_hsa_pass_on_samples(gp_boot_ns(), true);
    struct gp_hsa_sampler *closed = atomic_exchange(&gp_hsa_own->samplers, NULL);
    for (struct gp_hsa_sampler *next; closed; closed = next) {
        next = closed->next;
        free(closed);
    }
    gp_hsa_update_slots();
    gp_hsa_forget_slots(UINT64_MAX, UINT64_MAX);
    gp_retire_worker(&recorder);
    pthread_mutex_unlock(&gp_hsa_own->samplers_lock);
}

static void record_samples(bool was_asked)
{
    uint64_t now_ns = gp_boot_ns();
    if (was_asked && atomic_exchange(&must_end, false)) {
        close_sessions();
        return;
    }
    bool is_final = was_asked && atomic_exchange(&must_settle, false);
    if (was_asked)
        gp_hsa_prepare_slots_for_flush();
    struct gp_hsa_sampler *samplers = gp_hsa_own->samplers;
    for (const struct gp_hsa_sampler *sampler = samplers; sampler; sampler = sampler->next)
        flush(sampler);
    uint64_t oldest_left_ns = gp_hsa_pass_on_samples(now_ns, is_final);
    uint64_t needed_from_ns = oldest_left_ns < now_ns ? oldest_left_ns : now_ns;
    gp_hsa_forget_slots(needed_from_ns, oldest_left_ns);
    gp_hsa_forget_images(needed_from_ns);
    for (struct gp_hsa_sampler *sampler = samplers; sampler; sampler = sampler->next)
        gp_hsa_define_sampler(sampler);
}

static struct gp_worker recorder = {
    .name = "gpuprof-hsa-pcs", .period_ns = FLUSH_PERIOD_NS, .work = record_samples};

static void ask_recorder(_Atomic bool *wish)
{
    overdue_from_ns = gp_boot_ns() + PATIENCE_NS / 2;
    *wish = true;
    if (!gp_ask_worker(&recorder, PATIENCE_NS) && gp_hsa_records_samples)
        gp_count_loss(GP_LOSS_SAMPLES, 1);
    *wish = false;
    overdue_from_ns = 0;
}

bool gp_hsa_sampler_is_overdue(void)
{
    return overdue_from_ns && gp_boot_ns() > overdue_from_ns;
}

void gp_hsa_fetch_samples(void)
{
    gp_ask_worker(&recorder, PATIENCE_NS);
}

void gp_hsa_flush_samples(void)
{
    ask_recorder(&must_settle);
}

void gp_hsa_end_sampling(void)
{
    ask_recorder(&must_end);
}

static bool give_up(const struct gp_hsa_gpu *gpu, const char *reason, const char *remedy)
{
    gp_notice(GP_MISSING, troubled_source(), "kernels on %s are not sampled: %s; %s", gpu->name,
              reason, remedy);
    return false;
}

static bool create_session(struct gp_hsa_sampler *sampler, bool runtime_overruns,
                           uint32_t reservation, struct gp_hsa_rate rate)
{
    session_maker *create =
        (session_maker *)gp_hsa_originals[GP_HSA_hsa_ven_amd_pcs_create_from_id];
    const struct gp_hsa_gpu *gpu = sampler->gpu;
    struct gp_hsa_plugs plugs = {0};
    bool is_safe = !runtime_overruns || gp_hsa_plug_gaps(gpu->agent, &plugs);
    bool is_created =
        is_safe && !create(reservation, gpu->agent, rate.method, rate.unit, rate.interval, 0,
                           runtime_overruns ? GP_HSA_SAFE_BUFFER_BYTES : BUFFER_BYTES,
                           gp_hsa_receive_samples, sampler, &sampler->session);
    gp_hsa_unplug_gaps(&plugs);
    if (!is_safe)
        return give_up(
            gpu, "this ROCr would write beyond its buffer for samples",
            "use ROCm 7, or unset HSA_DISABLE_FRAGMENT_ALLOCATOR and leave the GPU some memory");
    return is_created ||
           give_up(gpu, "ROCr has no room for the session",
                   "see that no other profiler samples this process, and that the GPU has "
                   "memory and a queue to spare");
}

static bool open_session(struct gp_hsa_sampler *sampler, const struct gp_hsa_sampling_offer *offer,
                         uint32_t reservation, struct gp_hsa_rate rate)
{
    if (!create_session(sampler, offer->runtime_overruns, reservation, rate)) {
        gp_hsa_cancel_sampling(offer->driver_id, reservation);
        return false;
    }
    if (!ON_SESSION(start, sampler))
        return true;
    ON_SESSION(destroy, sampler);
    return give_up(sampler->gpu, "the session did not start", "see 'sudo dmesg'");
}

static struct gp_hsa_sampling_offer find_offer(const struct gp_hsa_gpu *gpu)
{
    struct gp_hsa_sampling_runtime runtime = {GP_HSA(hsa_system_get_info),
                                              GP_HSA(hsa_agent_get_info), gp_hsa_can_sample()};
    return gp_hsa_find_sampling(runtime, gpu->agent);
}

static bool has_rate(const struct gp_hsa_sampling_offer *offer, const struct gp_sampling_rate *rate)
{
    for (size_t i = 0; i < offer->count; i++)
        if (gp_allows_sampling(&offer->configurations[i], *rate))
            return true;
    return false;
}

/* Another process may come or go between listing and reserving. */
static bool reserve_and_open(struct gp_hsa_sampler *sampler,
                             const struct gp_sampling_rate *requested)
{
    const struct gp_hsa_gpu *gpu = sampler->gpu;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct gp_hsa_sampling_offer offer = find_offer(gpu);
        if (!offer.count)
            return give_up(gpu, offer.reason, offer.remedy);
        bool serves_request = requested && has_rate(&offer, requested);
        if (requested && !serves_request)
            gp_notice(GP_MISSING, GP_CLIENTS,
                      "a tool gets no samples of %s: this ROCr lacks the method that it chose, or "
                      "another process has set another interval since",
                      gpu->name);
        if (!serves_request && !gp_hsa_records_samples)
            return false;
        sampler->rate = serves_request
                            ? *requested
                            : gp_choose_sampling(GP_HSA_SOURCE, offer.configurations, offer.count);
        struct gp_hsa_rate rate = gp_hsa_convert_rate(&sampler->rate);
        uint32_t reservation;
        int error = gp_hsa_reserve_sampling(offer.driver_id, rate, &reservation);
        if (!error) {
            gp_hsa_report_sharing(gpu->name, sampler->rate, &offer);
            return open_session(sampler, &offer, reservation, rate);
        }
        if (error != EEXIST && error != EBUSY)
            return give_up(gpu, "the driver refused", strerror(error));
    }
    return give_up(gpu, "other processes keep changing how it is sampled, or a debugger has it",
                   "try again when they have ended");
}

/* A subscriber's reservation was made without knowing for certain what the runtime can do. */
static bool configure(struct gp_hsa_sampler *sampler, const struct gp_device *device)
{
    const struct gp_sampling_rate *requested = gp_requested_sampling(device);
    uint32_t reservation;
    if (requested && gp_hsa_take_reservation(device, &reservation)) {
        struct gp_hsa_sampling_offer offer = find_offer(sampler->gpu);
        sampler->rate = *requested;
        if (has_rate(&offer, requested))
            return open_session(sampler, &offer, reservation, gp_hsa_convert_rate(&sampler->rate));
        gp_hsa_cancel_sampling(gp_hsa_driver_id_of(device), reservation);
    }
    return reserve_and_open(sampler, requested);
}

static bool add_sampler(struct gp_hsa_gpu *gpu)
{
    const struct gp_device *device = gp_hsa_device_of(gpu->agent.handle);
    if (!gp_hsa_records_samples && !gp_requested_sampling(device))
        return false;
    struct gp_hsa_sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return give_up(gpu, "there was no memory", "give the process more");
    int32_t hip_number = gp_hsa_options.hsa_work ? -1 : gpu->hip_number;
    *sampler =
        (struct gp_hsa_sampler){.next = gp_hsa_own->samplers,
                                .gpu = gpu,
                                .api = hip_number < 0 ? GP_API_HSA : GP_API_HIP,
                                .device = hip_number < 0 ? gpu->index : (uint32_t)hip_number};
    bool is_sampled = configure(sampler, device);
    if (is_sampled && gp_start_worker(&recorder)) {
        ON_SESSION(destroy, sampler);
        is_sampled = give_up(gpu, "a thread did not start", "raise the limit (ulimit -u)");
    }
    if (is_sampled)
        gp_hsa_own->samplers = sampler;
    else
        free(sampler);
    return is_sampled;
}

bool gp_hsa_sample_gpu(struct gp_hsa_gpu *gpu)
{
    int saved_errno = errno;
    pthread_mutex_lock(&gp_hsa_own->samplers_lock);
    if (!gpu->has_tried_sampling)
        gpu->is_sampled = add_sampler(gpu);
    gpu->has_tried_sampling = true;
    pthread_mutex_unlock(&gp_hsa_own->samplers_lock);
    errno = saved_errno;
    return gpu->is_sampled;
}
