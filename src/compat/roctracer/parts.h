/* What the files of libroctracer64 share. It is one subscriber of the agent's. Its hooks look up
 * an operation's route, and then call the client or put a record on its way to a pool. */
#ifndef GP_ROCTRACER_PARTS_H
#define GP_ROCTRACER_PARTS_H

#include <stdatomic.h>

#include "backends/hip/tracer.h"
#include "backends/hsa/lending.h"
#include "compat/common/subscriber.h"
#include "compat/roctracer/clock.h"
#include "roctracer/roctracer_ext.h"
#include "roctracer/roctracer_gpuprof.h"

/* ---- library.c ---- */

extern _Atomic bool gp_rt_is_stopped;

/* With no lock: subscribes if need be, and tells the agent what the routes now need. */
void gp_rt_follow_routes(void);
/* With no lock, once a route of this domain has been set: finds a way into its runtime. */
void gp_rt_reach(uint32_t domain);
/* Has the work that has ended put on its way, if this thread may wait for that. */
void gp_rt_collect_work(void);

/* Keeps `why`, which must last, for roctracer_error_string, and returns `status`. */
roctracer_status_t gp_rt_fail(roctracer_status_t status, const char *why);

/* ---- routes.c: where the calls or the work of each operation go ---- */

#define GP_RT_DOMAIN_LIMIT (ACTIVITY_DOMAIN_OPENCL_OPS + 1)
#define GP_RT_NO_OPERATION UINT32_MAX

/* Written with the lock, and read without. */
struct gp_rt_route {
    _Atomic uint32_t pool;    /* its serial number, or 0 */
    _Atomic uint32_t version; /* odd while the next two are being replaced */
    _Atomic activity_rtapi_callback_t callback;
    void *_Atomic argument;
};

extern struct gp_rt_domain {
    struct gp_rt_route *routes;
    uint32_t operation_count;
    bool exists;
    bool has_callbacks;
    bool has_activity;
    uint32_t interests;
    _Atomic bool is_used; /* some route is set */
    _Atomic bool was_reached;
} gp_rt_domains[GP_RT_DOMAIN_LIMIT];

static inline const struct gp_rt_route *gp_rt_route(uint32_t domain, uint32_t operation)
{
    return &gp_rt_domains[domain].routes[operation];
}

static inline uint32_t gp_rt_pool_of(const struct gp_rt_route *route)
{
    return atomic_load_explicit(&route->pool, memory_order_relaxed);
}

static inline bool gp_rt_has_callback(const struct gp_rt_route *route)
{
    return atomic_load_explicit(&route->callback, memory_order_relaxed);
}

roctracer_status_t gp_rt_check_domain(uint32_t domain);
/* False if the operation has no callback. */
bool gp_rt_call_back(uint32_t domain, uint32_t operation, const void *data);
/* With the lock. */
void gp_rt_unroute(uint32_t pool);

/* ---- threads.c ---- */

#define GP_RT_NESTING_LIMIT 32
#define GP_RT_LANE_COUNT 4
#define GP_RT_HSA_ARGUMENTS_SIZE 88

/* hsa_api_data_t */
struct gp_rt_hsa_data {
    uint64_t correlation_id;
    uint32_t phase;
    int64_t result;
    uint8_t arguments[GP_RT_HSA_ARGUMENTS_SIZE];
    uint64_t *phase_data;
};

struct gp_rt_call_data {
    roctracer_call_data_t shown;
    const struct gp_function *function;
};

/* An open call that is traced. */
struct gp_rt_frame {
    uint64_t correlation;
    uint64_t begin_ns; /* 0 if it is to have no record */
    uint32_t domain;
    uint32_t operation;
    bool was_called_back;
    uint64_t phase_data;
    union {
        struct gp_rt_hsa_data hsa;
        struct gp_rt_call_data other;
    } data;
};

/* A thread's open chunk for one pool. */
struct gp_rt_lane {
    uint32_t pool;
    struct gp_rt_chunk *chunk;
};

struct gp_rt_thread {
    uint32_t pid;
    uint32_t tid;
    struct gp_rt_clock clock;
    struct gp_rt_lane lanes[GP_RT_LANE_COUNT]; /* the latest first */
    uint64_t next_id, end_id;                  /* its block of correlation ids */
    uint32_t block_size;
    uint32_t depth;
    uint64_t *external_ids;
    size_t external_count, external_room;
    const char *latest_hip_call;
    bool is_submitting;           /* inside the runtime's queue */
    struct gp_rt_pool *delivered; /* the pool whose thread it is */
    struct gp_rt_frame frames[GP_RT_NESTING_LIMIT];
};

extern _Thread_local struct gp_rt_thread *gp_rt_own_thread
    __attribute__((tls_model("initial-exec")));

struct gp_rt_thread *gp_rt_prepare_thread(void);

/* NULL if there is no memory. */
static inline struct gp_rt_thread *gp_rt_thread(void)
{
    struct gp_rt_thread *thread = gp_rt_own_thread;
    return GP_UNLIKELY(!thread || thread->pid != gp_process_id()) ? gp_rt_prepare_thread() : thread;
}

uint64_t gp_rt_new_correlation(struct gp_rt_thread *thread, bool launches);
/* Of the thread's innermost traced call, or 0. */
uint64_t gp_rt_current_correlation(void);

/* ---- calls.c ---- */

bool gp_rt_entered(const struct gp_call *call);
void gp_rt_leaves(const struct gp_call *call);
void gp_rt_marked(const struct gp_marker *marker);
uint64_t gp_rt_correlate_hip_call(uint32_t id);

/* ---- work.c ---- */

extern const struct gp_hip_tracer gp_rt_hip_tracer;

bool gp_rt_caused(const struct gp_cause *cause, uint64_t *note);
void gp_rt_submitted(const struct gp_submission *submission, uint64_t *note);
void gp_rt_ended(const struct gp_submission *submission, unsigned place);

/* ---- pools.c; pool.h has the rest ---- */

/* The one lock, which no record needs. It keeps errno, and holds off cancellation. */
void gp_rt_lock(void);
void gp_rt_unlock(void);

/* Adds an exit handler that flushes all pools. */
void gp_rt_flush_at_later_exit(void);

/* With the lock: the serial number of a client's pool, or of the default one for NULL. */
roctracer_status_t gp_rt_find_serial(const roctracer_pool_t *pool, uint32_t *serial);

#endif
