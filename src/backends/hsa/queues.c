/* Makes each of the program's queues an intercept queue, which shows us its packets.
 *
 * A packet may be shown in another thread than the one that wrote it: streams share queues, and a
 * full queue is served later. So its origin is noted under its index beforehand. */
#include <stdlib.h>
#include <string.h>

#include "backends/hsa/parts.h"

#define LEAST_NOTES 4096
#define PACKET_TYPE_MASK 0xff
/* Kernels of one queue may end out of order, but no device runs this many of them at once. */
#define MOST_RUNNING 64

typedef void packet_writer(const void *packets, uint64_t count);
typedef void packet_handler(const void *packets, uint64_t count, uint64_t index, void *data,
                            packet_writer *write);
typedef void error_handler(hsa_status_t status, hsa_queue_t *queue, void *data);
typedef hsa_status_t handler_adder(hsa_queue_t *queue, packet_handler *handler, void *data);

struct note {
    _Atomic uint64_t next_index; /* after the one that it is about; 0 for none */
    struct gp_hsa_origin origin;
};

/* A dispatch that had no completion signal. Ours raises no interrupt, and is reused. */
struct timer {
    struct timer *next;
    hsa_signal_t signal;
    struct gp_hsa_job job;
};

struct gp_hsa_queue {
    struct gp_hsa_queue *next;
    const hsa_queue_t *handle;
    hsa_signal_t doorbell;
    struct gp_hsa_gpu *gpu;
    uint32_t number;
    bool is_cooperative;
    _Atomic bool is_hip;
    _Atomic uint64_t rung; /* the index after the highest that its doorbell has had */
    /* The handler's, which ROCr never runs twice at once */
    uint64_t latest_launch;
    struct timer *spare;
    /* From the handler to the collecting thread, newest first, and back */
    struct timer *_Atomic started;
    struct timer *_Atomic returned;
    /* The collecting thread's, oldest first */
    struct timer *running;
    struct timer **running_end;
    uint64_t note_mask;
    struct note notes[];
};

static struct gp_map by_handle, by_doorbell;

static struct note *note_at(struct gp_hsa_queue *queue, uint64_t index)
{
    return &queue->notes[index & queue->note_mask];
}

static bool is_noted(struct gp_hsa_queue *queue, uint64_t index)
{
    return atomic_load_explicit(&note_at(queue, index)->next_index, memory_order_acquire) ==
           index + 1;
}

static void put_note(struct gp_hsa_queue *queue, uint64_t index, struct gp_hsa_origin origin)
{
    struct note *note = note_at(queue, index);
    note->origin = origin;
    atomic_store_explicit(&note->next_index, index + 1, memory_order_release);
}

void gp_hsa_note_reservation(const hsa_queue_t *handle, uint64_t index, uint64_t count)
{
    struct gp_hsa_queue *queue = (void *)gp_map_get(&by_handle, (uintptr_t)handle);
    if (!queue)
        return;
    if (!queue->is_hip)
        queue->is_hip = true;
    for (uint64_t i = 0; i < count && i <= queue->note_mask; i++)
        put_note(queue, index + i, gp_hsa_share_origin(&gp_hsa_thread.request));
}

static bool is_served(const struct gp_hsa_queue *queue)
{
    return queue->is_hip && gp_hip_version;
}

uint64_t gp_hsa_note_doorbell(hsa_signal_t signal, uint64_t index)
{
    if (gp_hsa_thread.request_depth || !signal.handle)
        return 0;
    struct gp_hsa_queue *queue = (void *)gp_map_get(&by_doorbell, signal.handle);
    if (!queue || is_served(queue))
        return 0;
    struct gp_hsa_origin origin = {.launch = gp_new_id()};
    uint64_t first = queue->rung;
    while (first <= index && !atomic_compare_exchange_weak(&queue->rung, &first, index + 1))
        continue;
    for (uint64_t i = first; i < index && i - first < queue->note_mask; i++)
        if (!is_noted(queue, i))
            put_note(queue, i, origin);
    put_note(queue, index, origin);
    return origin.launch;
}

static void push_timer(struct timer *_Atomic *stack, struct timer *timer)
{
    timer->next = atomic_load_explicit(stack, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(stack, &timer->next, timer))
        continue;
}

static struct timer *take_timer(struct gp_hsa_queue *queue)
{
    struct timer *timer = queue->spare;
    if (!timer && queue->returned)
        timer = atomic_exchange(&queue->returned, NULL);
    if (timer) {
        queue->spare = timer->next;
        __builtin_prefetch(timer->next, 1);
        return timer;
    }
    timer = malloc(sizeof *timer);
    if (timer &&
        !GP_HSA(hsa_amd_signal_create)(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &timer->signal))
        return timer;
    free(timer);
    return NULL;
}

static void report_unseen_call(void)
{
    static atomic_flag has_reported = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_reported))
        gp_notice(GP_NOTE, GP_HIP_SOURCE,
                  "HIP launched kernels outside any call that gpuprof saw, so they are listed by "
                  "HSA queue, without call or stream. Another tool (roctracer, torch.profiler) may "
                  "have taken HIP's only callback, or AMD_DIRECT_DISPATCH is 0");
}

static void describe(struct gp_hsa_job *job, struct gp_hsa_queue *queue,
                     const hsa_kernel_dispatch_packet_t *packet, const struct gp_hsa_origin *origin)
{
    enum gp_hsa_purpose purpose = gp_hsa_describe_dispatch(&job->work, queue->gpu, packet);
    job->work.queue = queue->number;
    job->agent = queue->gpu->agent;
    bool is_blit = purpose > GP_HSA_RUNTIME_KERNEL;
    if (is_blit && gp_hsa_is_part_of_copy(origin))
        job->work.work_class = GP_WORK_COPY;
    else if (is_blit && (!origin->is_request || origin->kind >= GP_REQUEST_COPY))
        gp_hsa_describe_blit(&job->work, purpose, packet->kernarg_address);
    if (purpose == GP_HSA_PROGRAM_KERNEL && !origin->is_request && is_served(queue))
        report_unseen_call();
    gp_hsa_begin_job(job, origin, queue->gpu, origin->launch != queue->latest_launch);
    if (job->is_announced)
        queue->latest_launch = origin->launch;
}

static void follow_dispatch(struct gp_hsa_queue *queue, hsa_kernel_dispatch_packet_t *packet,
                            const struct gp_hsa_origin *origin)
{
    struct timer *timer = packet->completion_signal.handle ? NULL : take_timer(queue);
    if (timer) {
        describe(&timer->job, queue, packet, origin);
        packet->completion_signal = timer->signal;
        push_timer(&queue->started, timer);
        return;
    }
    struct gp_hsa_job job;
    describe(&job, queue, packet, origin);
    if (!packet->completion_signal.handle) {
        gp_hsa_finish_job(&job, NULL);
        return;
    }
    struct gp_hsa_follower follower = gp_hsa_follow_signal(packet->completion_signal, &job);
    packet->completion_signal = follower.signal;
    gp_hsa_submitted(&follower);
}

/* Another tool may have moved the packet from its index; it is then in the thread that wrote it. */
static struct gp_hsa_origin take_origin(struct gp_hsa_queue *queue, uint64_t index)
{
    if (is_noted(queue, index)) {
        struct note *note = note_at(queue, index);
        atomic_store_explicit(&note->next_index, 0, memory_order_relaxed);
        return note->origin;
    }
    return gp_hsa_thread.request_depth ? gp_hsa_share_origin(&gp_hsa_thread.request)
                                       : (struct gp_hsa_origin){.launch = gp_hsa_thread.launch};
}

static void follow_packet(struct gp_hsa_queue *queue, hsa_kernel_dispatch_packet_t *packet,
                          uint64_t index)
{
    struct gp_hsa_origin origin = take_origin(queue, index);
    if ((packet->header & PACKET_TYPE_MASK) == HSA_PACKET_TYPE_KERNEL_DISPATCH)
        follow_dispatch(queue, packet, &origin);
    gp_hsa_release_origin(&origin);
}

/* All are written at once, since older runtimes allow only one write. */
static void handle_packets(const void *given, uint64_t count, uint64_t index, void *queue,
                           packet_writer *write)
{
    hsa_kernel_dispatch_packet_t one, *many;
    if (!gp_hsa_is_attached()) {
        write(given, count);
    } else if (count == 1) {
        one = *(const hsa_kernel_dispatch_packet_t *)given;
        follow_packet(queue, &one, index);
        write(&one, 1);
    } else if ((many = malloc(count * sizeof *many))) {
        memcpy(many, given, count * sizeof *many);
        for (uint64_t i = 0; i < count; i++)
            follow_packet(queue, &many[i], index + i);
        write(many, count);
        free(many);
    } else {
        gp_count_loss(GP_LOSS_NO_MEMORY, count);
        write(given, count);
    }
}

/* False if it is no intercept queue, or there is no memory. */
static bool follow_queue(hsa_queue_t *handle, struct gp_hsa_gpu *gpu, hsa_queue_type32_t type)
{
    static _Atomic uint32_t queue_count;
    if (gp_map_get(&by_handle, (uintptr_t)handle))
        return true;
    size_t notes = 2 * (size_t)handle->size < LEAST_NOTES ? LEAST_NOTES : 2 * (size_t)handle->size;
    struct gp_hsa_queue *queue = calloc(1, sizeof *queue + notes * sizeof *queue->notes);
    handler_adder *add_handler =
        (handler_adder *)gp_hsa_originals[GP_HSA_hsa_amd_queue_intercept_register];
    if (!queue || add_handler(handle, handle_packets, queue)) {
        free(queue);
        return false;
    }
    queue->handle = handle;
    queue->doorbell = handle->doorbell_signal;
    queue->gpu = gpu;
    queue->number = ++queue_count;
    queue->is_cooperative = type == HSA_QUEUE_TYPE_COOPERATIVE;
    queue->is_hip = gp_hsa_thread.called_by_hip;
    queue->note_mask = notes - 1;
    GP_HSA(hsa_amd_profiling_set_profiler_enabled)(handle, 1);
    gp_map_put(&by_handle, (uintptr_t)handle, (uintptr_t)queue);
    gp_map_put(&by_doorbell, queue->doorbell.handle, (uintptr_t)queue);
    pthread_mutex_lock(&gp_hsa_own->lock);
    queue->next = gp_hsa_own->queues;
    gp_hsa_own->queues = queue;
    pthread_mutex_unlock(&gp_hsa_own->lock);
    return true;
}

static void report_missed_queue(void)
{
    gp_notice(GP_MISSING, GP_HSA_SOURCE,
              "a queue could not be intercepted, so its kernels are not recorded; was the process "
              "out of memory?");
}

static hsa_status_t create_intercept_queue(hsa_agent_t agent, uint32_t size,
                                           hsa_queue_type32_t type, error_handler *on_error,
                                           void *data, uint32_t private_size, uint32_t group_size,
                                           hsa_queue_t **queue)
{
    __auto_type create =
        (__typeof__(hsa_queue_create) *)gp_hsa_originals[GP_HSA_hsa_amd_queue_intercept_create];
    hsa_status_t status =
        create(agent, size, type, on_error, data, private_size, group_size, queue);
    struct gp_hsa_gpu *gpu = gp_hsa_is_attached() ? gp_hsa_gpu(agent) : NULL;
    if (status == HSA_STATUS_SUCCESS && gpu && !follow_queue(*queue, gpu, type))
        report_missed_queue();
    return status;
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 error_handler *on_error, void *data, uint32_t private_size,
                                 uint32_t group_size, hsa_queue_t **queue)
{
    __auto_type create = GP_HSA(hsa_queue_create);
    struct gp_hsa_gpu *gpu = gp_hsa_is_attached() ? gp_hsa_gpu(agent) : NULL;
    hsa_status_t status;
    if (gpu && !gp_hsa_is_runtime_code((const void *)create)) {
        /* A tool that came before us may want to make the intercept queue. */
        status = create(agent, size, type, on_error, data, private_size, group_size, queue);
        if (status != HSA_STATUS_SUCCESS || follow_queue(*queue, gpu, type))
            return status;
        GP_HSA(hsa_queue_destroy)(*queue);
    }
    if (gpu &&
        !create_intercept_queue(agent, size, type, on_error, data, private_size, group_size, queue))
        return HSA_STATUS_SUCCESS;
    status = create(agent, size, type, on_error, data, private_size, group_size, queue);
    if (gpu && status == HSA_STATUS_SUCCESS)
        report_missed_queue();
    return status;
}

static void take_started(struct gp_hsa_queue *queue)
{
    struct timer *newest = atomic_exchange(&queue->started, NULL), *oldest = NULL;
    for (struct timer *timer = newest, *older; timer; timer = older) {
        older = timer->next;
        timer->next = oldest;
        oldest = timer;
    }
    if (newest) {
        *(queue->running ? queue->running_end : &queue->running) = oldest;
        queue->running_end = &newest->next;
    }
}

static void collect(struct gp_hsa_queue *queue)
{
    take_started(queue);
    struct timer **link = &queue->running;
    for (unsigned passed = 0; *link && passed < MOST_RUNNING;) {
        struct timer *timer = *link;
        if (GP_HSA(hsa_signal_load_scacquire)(timer->signal) > 0) {
            link = &timer->next;
            passed++;
            continue;
        }
        hsa_amd_profiling_dispatch_time_t times;
        bool is_timed = gp_hsa_read_times(&timer->job, timer->signal, &times);
        gp_hsa_finish_job(&timer->job, is_timed ? &times : NULL);
        GP_HSA(hsa_signal_silent_store_relaxed)(timer->signal, 1);
        if (!(*link = timer->next))
            queue->running_end = link;
        push_timer(&queue->returned, timer);
    }
}

static void abandon(struct gp_hsa_queue *queue)
{
    for (struct timer *timer = queue->running; timer; timer = timer->next)
        gp_hsa_abandon_job(&timer->job);
}

void gp_hsa_collect_queues(bool is_last_time)
{
    for (struct gp_hsa_queue *queue = gp_hsa_own->queues; queue; queue = queue->next) {
        collect(queue);
        if (is_last_time)
            abandon(queue);
    }
}

static void free_timers(struct timer *timer, bool has_runtime)
{
    for (struct timer *next; timer; timer = next) {
        next = timer->next;
        if (has_runtime)
            GP_HSA(hsa_signal_destroy)(timer->signal);
        free(timer);
    }
}

static void unmap(const struct gp_hsa_queue *queue)
{
    gp_map_put(&by_handle, (uintptr_t)queue->handle, 0);
    gp_map_put(&by_doorbell, queue->doorbell.handle, 0);
}

static void forget(struct gp_hsa_queue *queue, bool has_runtime)
{
    struct gp_hsa_queue **link = &gp_hsa_own->queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    take_started(queue);
    abandon(queue);
    free_timers(queue->running, has_runtime);
    free_timers(queue->returned, has_runtime);
    free_timers(queue->spare, has_runtime);
    free(queue);
}

void gp_hsa_forget_queues(void)
{
    while (gp_hsa_own->queues) {
        unmap(gp_hsa_own->queues);
        forget(gp_hsa_own->queues, false);
    }
}

static hsa_status_t destroy_queue(hsa_queue_t *handle)
{
    struct gp_hsa_queue *queue =
        gp_hsa_is_attached() && handle ? (void *)gp_map_get(&by_handle, (uintptr_t)handle) : NULL;
    if (!queue)
        return GP_HSA(hsa_queue_destroy)(handle);
    /* The GPU has one such queue, and an intercept queue would delete it under its other users. */
    if (queue->is_cooperative)
        return HSA_STATUS_SUCCESS;
    unmap(queue); /* first, since another thread may get the same addresses at once */
    hsa_status_t status = GP_HSA(hsa_queue_destroy)(handle);
    pthread_mutex_lock(&gp_hsa_own->lock);
    collect(queue);
    forget(queue, true);
    pthread_mutex_unlock(&gp_hsa_own->lock);
    return status;
}

static hsa_status_t keep_profiling(hsa_queue_t *handle, int enable)
{
    bool is_followed = handle && gp_map_get(&by_handle, (uintptr_t)handle);
    return GP_HSA(hsa_amd_profiling_set_profiler_enabled)(handle, enable || is_followed);
}

void gp_hsa_hook_queues(void)
{
    GP_HSA_HOOK(hsa_queue_create, create_queue);
    GP_HSA_HOOK(hsa_amd_queue_intercept_create, create_intercept_queue);
    GP_HSA_HOOK(hsa_queue_destroy, destroy_queue);
    GP_HSA_HOOK(hsa_amd_profiling_set_profiler_enabled, keep_profiling);
}
