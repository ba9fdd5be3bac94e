/* libroctx64.so.4. It stands alone; `gpuprof record` preloads the agent, which binds the weak
 * references below. */
#include <roctracer/roctx.h>
#include <stdatomic.h>

#include "agent/backend.h"

#pragma weak gp_mark
#pragma weak gp_range_pop
#pragma weak gp_range_push
#pragma weak gp_range_start
#pragma weak gp_range_stop

/* The hook of AMD's roctracer. It finds this library by name when the program loads both. */
typedef int tracer_callback(uint32_t domain, uint32_t operation, void *data);
ROCTX_API void roctxRegisterTracerCallback(tracer_callback *callback);

enum {
    TRACER_DOMAIN = 6
};

enum tracer_operation {
    TRACER_MARK,
    TRACER_PUSH,
    TRACER_POP,
    TRACER_START,
    TRACER_STOP
};

static tracer_callback *_Atomic tracer;
static _Atomic roctx_range_id_t last_range_id;
static _Thread_local int open_ranges __attribute__((tls_model("initial-exec")));

/* Out of line, so that its stack frame costs the usual path nothing. */
GP_COLD static void call_tracer(enum tracer_operation operation, const char *message,
                                roctx_range_id_t id)
{
    struct {
        const char *message;
        roctx_range_id_t id;
    } data = {message, id};
    tracer_callback *callback = tracer;
    if (callback)
        callback(TRACER_DOMAIN, operation, &data);
}

static inline void tell_tracer(enum tracer_operation operation, const char *message,
                               roctx_range_id_t id)
{
    if (atomic_load_explicit(&tracer, memory_order_relaxed))
        call_tracer(operation, message, id);
}

void roctxRegisterTracerCallback(tracer_callback *callback)
{
    tracer = callback;
}

uint32_t roctx_version_major(void)
{
    return ROCTX_VERSION_MAJOR;
}

uint32_t roctx_version_minor(void)
{
    return ROCTX_VERSION_MINOR;
}

void roctxMarkA(const char *message)
{
    tell_tracer(TRACER_MARK, message, 0);
    if (gp_mark)
        gp_mark(GP_DOMAIN_ROCTX, message);
}

/* Out of line, like pop_in_view, so that with nobody watching a call needs no stack frame. */
__attribute__((noinline)) static int push_in_view(const char *message, int level)
{
    tell_tracer(TRACER_PUSH, message, 0);
    if (gp_range_push)
        gp_range_push(GP_DOMAIN_ROCTX, message);
    return level;
}

__attribute__((noinline)) static int pop_in_view(int level)
{
    tell_tracer(TRACER_POP, NULL, 0);
    if (gp_range_pop && level >= 0)
        gp_range_pop(GP_DOMAIN_ROCTX);
    return level;
}

static inline bool is_watched(void)
{
    return __builtin_expect((uintptr_t)gp_range_push |
                                (uintptr_t)atomic_load_explicit(&tracer, memory_order_relaxed),
                            0);
}

int roctxRangePushA(const char *message)
{
    int level = open_ranges++;
    return is_watched() ? push_in_view(message, level) : level;
}

int roctxRangePop(void)
{
    int level = open_ranges - 1;
    if (level >= 0)
        open_ranges = level;
    return is_watched() ? pop_in_view(level) : level;
}

roctx_range_id_t roctxRangeStartA(const char *message)
{
    roctx_range_id_t id = atomic_fetch_add_explicit(&last_range_id, 1, memory_order_relaxed) + 1;
    tell_tracer(TRACER_START, message, id);
    if (gp_range_start)
        gp_range_start(GP_DOMAIN_ROCTX, message, id);
    return id;
}

void roctxRangeStop(roctx_range_id_t id)
{
    tell_tracer(TRACER_STOP, NULL, id);
    if (gp_range_stop)
        gp_range_stop(id);
}
