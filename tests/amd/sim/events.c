/* KFD events: how a sleeping host thread learns of an interrupt. */
#include "sim.h"

#include <errno.h>
#include <linux/kfd_ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Signal events take the ids that have a mailbox slot; other kinds take the ids above. */
enum {
    MAX_EVENTS = KFD_SIGNAL_EVENT_LIMIT + 256,
    WAIT_FOREVER = 0xffffffffu
};

static struct event {
    bool used, auto_reset, signaled;
    unsigned waiters;
    uint64_t age;
} events[MAX_EVENTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static bool exists(uint32_t id)
{
    return id < MAX_EVENTS && events[id].used;
}

int event_create(struct kfd_ioctl_create_event_args *args)
{
    bool is_signal =
        args->event_type == KFD_IOC_EVENT_SIGNAL || args->event_type == KFD_IOC_EVENT_DEBUG_EVENT;
    uint32_t id = is_signal ? 1 : KFD_SIGNAL_EVENT_LIMIT;
    uint32_t limit = is_signal ? KFD_SIGNAL_EVENT_LIMIT : MAX_EVENTS;

    pthread_mutex_lock(&lock);
    while (id < limit && (events[id].used || events[id].waiters))
        id++;
    if (id < limit)
        events[id] = (struct event){.used = true, .auto_reset = args->auto_reset, .age = 1};
    pthread_mutex_unlock(&lock);
    if (id == limit)
        return -ENOSPC;

    args->event_id = args->event_trigger_data = args->event_slot_index = id;
    args->event_page_offset = is_signal ? PAGE : 0; /* only tested for being non-zero */
    return 0;
}

enum change {
    SET,
    RESET,
    DESTROY
};

static int change_event(uint32_t id, enum change change)
{
    pthread_mutex_lock(&lock);
    bool found = exists(id), wake = false;
    if (found) {
        struct event *e = &events[id];
        e->signaled = change == SET && !(e->auto_reset && e->waiters);
        e->used = change != DESTROY;
        e->age += change != RESET;
        wake = change != RESET && e->waiters;
    }
    pthread_mutex_unlock(&lock);
    if (wake)
        pthread_cond_broadcast(&changed);
    return found ? 0 : -EINVAL;
}

int event_set(uint32_t id)
{
    return change_event(id, SET);
}
int event_reset(uint32_t id)
{
    return change_event(id, RESET);
}
int event_destroy(uint32_t id)
{
    return change_event(id, DESTROY);
}

void signal_interrupt(int gpu, uint64_t mailbox, uint32_t event_id)
{
    if (!mailbox)
        return;
    STORE((uint64_t *)gpu_ptr(gpu, mailbox, sizeof(uint64_t)), event_id);
    event_set(event_id);
}

/* Since KFD 1.14 the first 8 bytes of a signal event's data carry the age the caller last saw. */
static uint64_t caller_age(const struct kfd_event_data *data)
{
    uint64_t age;
    memcpy(&age, data, sizeof age);
    return data->event_id < KFD_SIGNAL_EVENT_LIMIT ? age : 0;
}

/* seen[i] is the age at which event i still counts as not having fired. */
static bool satisfied(const struct kfd_ioctl_wait_events_args *args, const uint64_t *seen)
{
    const struct kfd_event_data *data = (const void *)args->events_ptr;
    uint32_t fired = 0;
    for (uint32_t i = 0; i < args->num_events; i++)
        fired += events[data[i].event_id].age != seen[i];
    return fired == args->num_events || (fired && !args->wait_for_all);
}

static int wait_locked(struct kfd_ioctl_wait_events_args *args, uint64_t *seen)
{
    struct kfd_event_data *data = (void *)args->events_ptr;
    for (uint32_t i = 0; i < args->num_events; i++)
        if (!exists(data[i].event_id))
            return -EINVAL;

    for (uint32_t i = 0; i < args->num_events; i++) {
        struct event *e = &events[data[i].event_id];
        seen[i] = e->signaled ? 0 : caller_age(&data[i]) ? caller_age(&data[i]) : e->age;
        e->signaled &= !e->auto_reset;
        e->waiters++;
    }

    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    uint64_t ns = deadline.tv_nsec + args->timeout * 1000000ull;
    deadline.tv_sec += ns / 1000000000;
    deadline.tv_nsec = ns % 1000000000;
    while (!satisfied(args, seen)) {
        if (args->timeout == WAIT_FOREVER)
            pthread_cond_wait(&changed, &lock);
        else if (pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline))
            break;
    }

    bool complete = satisfied(args, seen);
    args->wait_result = complete ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
    for (uint32_t i = 0; i < args->num_events; i++) {
        struct event *e = &events[data[i].event_id];
        e->waiters--;
        if (complete && caller_age(&data[i]))
            memcpy(&data[i], &e->age, sizeof e->age);
    }
    return 0;
}

int event_wait(struct kfd_ioctl_wait_events_args *args)
{
    uint64_t *seen = calloc(args->num_events + 1, sizeof *seen);
    if (!seen)
        return -ENOMEM;
    pthread_mutex_lock(&lock);
    int result = wait_locked(args, seen);
    pthread_mutex_unlock(&lock);
    free(seen);
    return result;
}
