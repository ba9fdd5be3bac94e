/* Asynchronous copies. They go to queues of ROCr's own, so they are followed by their signals. */
#include "backends/hsa/parts.h"

typedef hsa_status_t engine_copier(void *target, hsa_agent_t target_agent, const void *source,
                                   hsa_agent_t source_agent, size_t bytes, uint32_t wait_count,
                                   const hsa_signal_t *waits, hsa_signal_t done, uint32_t engine,
                                   bool is_forced);

static _Atomic bool is_timing;

static struct gp_hsa_follower follow(struct gp_hsa_gpu *gpu, const void *target, const void *source,
                                     enum gp_copy_kind declared, uint64_t bytes, hsa_signal_t done)
{
    if (!gp_hsa_is_attached() || !gpu || !bytes || !done.handle)
        return (struct gp_hsa_follower){.signal = done};
    if (!is_timing)
        is_timing = !GP_HSA(hsa_amd_profiling_async_copy_enable)(true);
    struct gp_hsa_origin origin = {.launch = gp_hsa_thread.launch};
    if (gp_hsa_thread.request_depth)
        origin = gp_hsa_thread.request;
    struct gp_hsa_job job = {
        .work = {.work_class = GP_WORK_COPY, .flags = GP_WORK_HAS_BYTES, .bytes = bytes}};
    if (!gp_hsa_is_part_of_copy(&origin))
        gp_hsa_classify_copy(&job.work, target, source, declared);
    gp_hsa_begin_job(&job, &origin, gpu, true);
    return gp_hsa_follow_signal(done, &job);
}

/* The source's GPU does the copy, if it is one. A copy between CPUs is no device's work. */
static struct gp_hsa_follower follow_between(const void *target, hsa_agent_t target_agent,
                                             const void *source, hsa_agent_t source_agent,
                                             size_t bytes, hsa_signal_t done)
{
    struct gp_hsa_gpu *from = gp_hsa_gpu(source_agent), *to = gp_hsa_gpu(target_agent);
    enum gp_copy_kind declared = !from ? GP_COPY_HOST_TO_DEVICE
                                 : to  ? GP_COPY_DEVICE_TO_DEVICE
                                       : GP_COPY_DEVICE_TO_HOST;
    return follow(from ? from : to, target, source, declared, bytes, done);
}

static hsa_status_t conclude(const struct gp_hsa_follower *follower, hsa_status_t status)
{
    if (status == HSA_STATUS_SUCCESS)
        gp_hsa_submitted(follower);
    else if (follower->borrowed || follower->relay)
        gp_hsa_refused(follower);
    return status;
}

static hsa_status_t copy(void *target, hsa_agent_t target_agent, const void *source,
                         hsa_agent_t source_agent, size_t bytes, uint32_t wait_count,
                         const hsa_signal_t *waits, hsa_signal_t done)
{
    __auto_type submit = GP_HSA(hsa_amd_memory_async_copy);
    struct gp_hsa_follower follower =
        follow_between(target, target_agent, source, source_agent, bytes, done);
    return conclude(&follower, submit(target, target_agent, source, source_agent, bytes, wait_count,
                                      waits, follower.signal));
}

static hsa_status_t copy_on_engine(void *target, hsa_agent_t target_agent, const void *source,
                                   hsa_agent_t source_agent, size_t bytes, uint32_t wait_count,
                                   const hsa_signal_t *waits, hsa_signal_t done, uint32_t engine,
                                   bool is_forced)
{
    engine_copier *submit =
        (engine_copier *)gp_hsa_originals[GP_HSA_hsa_amd_memory_async_copy_on_engine];
    struct gp_hsa_follower follower =
        follow_between(target, target_agent, source, source_agent, bytes, done);
    return conclude(&follower, submit(target, target_agent, source, source_agent, bytes, wait_count,
                                      waits, follower.signal, engine, is_forced));
}

static hsa_status_t copy_box(const hsa_pitched_ptr_t *target, const hsa_dim3_t *target_offset,
                             const hsa_pitched_ptr_t *source, const hsa_dim3_t *source_offset,
                             const hsa_dim3_t *size, hsa_agent_t agent,
                             hsa_amd_copy_direction_t direction, uint32_t wait_count,
                             const hsa_signal_t *waits, hsa_signal_t done)
{
    __auto_type submit = GP_HSA(hsa_amd_memory_async_copy_rect);
    enum gp_copy_kind declared = direction == hsaHostToDevice     ? GP_COPY_HOST_TO_DEVICE
                                 : direction == hsaDeviceToHost   ? GP_COPY_DEVICE_TO_HOST
                                 : direction == hsaDeviceToDevice ? GP_COPY_DEVICE_TO_DEVICE
                                                                  : GP_COPY_HOST_TO_HOST;
    struct gp_hsa_follower follower = {.signal = done};
    if (target && source && size)
        follower = follow(gp_hsa_gpu(agent), target->base, source->base, declared,
                          (uint64_t)size->x * size->y * size->z, done);
    return conclude(&follower, submit(target, target_offset, source, source_offset, size, agent,
                                      direction, wait_count, waits, follower.signal));
}

/* The switch is for the whole process. */
static hsa_status_t keep_timing(bool enable)
{
    return GP_HSA(hsa_amd_profiling_async_copy_enable)(enable || gp_hsa_is_attached());
}

void gp_hsa_hook_copies(void)
{
    is_timing = false;
    GP_HSA_HOOK(hsa_amd_memory_async_copy, copy);
    GP_HSA_HOOK(hsa_amd_memory_async_copy_on_engine, copy_on_engine);
    GP_HSA_HOOK(hsa_amd_memory_async_copy_rect, copy_box);
    GP_HSA_HOOK(hsa_amd_profiling_async_copy_enable, keep_timing);
}
