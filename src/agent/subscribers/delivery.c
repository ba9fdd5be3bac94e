/* Back ends learn of ends under their own locks, and in the runtime's threads. So they only post
 * them, and a thread of the agent's tells the subscribers. */
#include <errno.h>

#include "agent/subscribers/parts.h"

#define PERIOD_NS (2 * GP_NS_PER_MS)
#define IDLE_ROUNDS 50
#define FLUSH_PATIENCE_NS (5 * GP_NS_PER_S)
#define ROOM_PATIENCE_NS GP_NS_PER_S
#define MOST_UNDELIVERED 65536

/* A forked child finds it zeroed, and so hears nothing of its parent's work. */
static struct post {
    struct gp_parcel *_Atomic parcels; /* newest first */
    _Atomic uint64_t posted;           /* weights */
    _Alignas(64) _Atomic uint64_t delivered;
    _Atomic uint64_t stuck_at; /* 1 + `delivered`, when that was last waited for in vain */
} unwiped, *post = &unwiped;

static _Thread_local bool is_courier __attribute__((tls_model("initial-exec")));
static struct gp_worker courier;

static void map_post(void)
{
    post = gp_map_own_pages(sizeof *post) ?: &unwiped;
}

void gp_prepare_delivery(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_post);
}

static bool start_courier(void)
{
    int error = gp_start_worker(&courier);
    if (GP_UNLIKELY(error))
        gp_notice(GP_MISSING, GP_CLIENTS,
                  "tools get device work late or never, since a thread did not start (%s); raise "
                  "the limit on threads (ulimit -u)",
                  strerror(error));
    return !error;
}

static bool deliver_batch(void)
{
    struct gp_parcel *oldest = NULL;
    for (struct gp_parcel *next, *parcel = atomic_exchange(&post->parcels, NULL); parcel;
         parcel = next) {
        next = parcel->next;
        parcel->next = oldest;
        oldest = parcel;
    }
    for (struct gp_parcel *next, *parcel = oldest; parcel; parcel = next) {
        size_t weight = parcel->weight;
        next = parcel->next;
        parcel->deliver(parcel);
        post->delivered += weight;
    }
    return oldest;
}

/* It ends when there is nothing to do, or a main thread that ends would leave it the last. */
static void make_round(bool was_asked)
{
    static _Atomic unsigned idle_rounds;
    (void)was_asked;
    is_courier = true;
    if (deliver_batch()) {
        idle_rounds = 0;
    } else if (++idle_rounds >= IDLE_ROUNDS) {
        idle_rounds = 0;
        gp_retire_worker(&courier);
        is_courier = false; /* as the last thread, it runs the exit handlers */
        if (post->parcels)
            start_courier();
    }
}

static struct gp_worker courier = {
    .name = "gpuprof-clients", .period_ns = PERIOD_NS, .work = make_round};

void gp_post(struct gp_parcel *parcel)
{
    post->posted += parcel->weight;
    parcel->next = post->parcels;
    while (!atomic_compare_exchange_weak(&post->parcels, &parcel->next, parcel))
        continue;
    start_courier();
}

static bool await_delivery(uint64_t weight, uint64_t patience_ns)
{
    for (uint64_t begin_ns = gp_boot_ns(); post->delivered < weight;) {
        if (gp_boot_ns() - begin_ns > patience_ns || !start_courier())
            return false;
        gp_ask_worker(&courier, PERIOD_NS);
    }
    return true;
}

bool gp_subscribers_are_behind(void)
{
    uint64_t delivered = post->delivered;
    return post->posted - delivered >= MOST_UNDELIVERED;
}

bool gp_await_room(void)
{
    if (GP_LIKELY(!gp_subscribers_are_behind()) || is_courier)
        return true;
    if (post->stuck_at == post->delivered + 1)
        return false;
    bool has_room = await_delivery(post->posted - MOST_UNDELIVERED + 1, ROOM_PATIENCE_NS);
    if (!has_room)
        post->stuck_at = post->delivered + 1;
    return has_room;
}

bool gp_flush_news(void)
{
    if (is_courier)
        return true;
    int saved_errno = errno;
    for (enum gp_device_kind kind = 0; kind < GP_DEVICE_OTHER; kind++)
        if (gp_module_for(kind)->flush)
            gp_module_for(kind)->flush();
    bool is_done = await_delivery(post->posted, FLUSH_PATIENCE_NS);
    errno = saved_errno;
    return is_done;
}
