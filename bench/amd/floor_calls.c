/* The floor of a HIP call: a tracer callback that reads the CPU's counter at its entry and exit,
 * and keeps nothing. It takes only the function that $FLOOR_FUNCTION names, so it pays for no call
 * that gpuprof may leave alone. */
#include <dlfcn.h>
#include <string.h>

#include "format/clock.h"
#include "tables.h"

#define DOMAIN_HIP_API 3
#define ID_LIMIT 1024
#define CALL_DATA_BYTES_5_2 832
#define CALL_DATA_BYTES_6 1520

#define HIP_FUNCTION(name, result, ...) ((result(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))

struct call {
    uint64_t correlation;
    char rest_of_data[CALL_DATA_BYTES_6 - sizeof(uint64_t)];
    uint64_t ticks, scratch;
    void (*enter)(uint32_t id, struct call *call);
    void (*exit)(uint32_t id, struct call *call);
};

static uint32_t traced_id;
static volatile uint64_t last_ticks;

static void read_clock(uint32_t id, struct call *call)
{
    (void)id, (void)call;
    last_ticks = gp_read_counter();
}

static int trace(uint32_t domain, uint32_t id, struct call *call)
{
    if (domain != DOMAIN_HIP_API || id != traced_id || !call)
        return -1;
    call->correlation = 0;
    call->enter = call->exit = read_clock;
    return 0;
}

/* HIP 5.2 calls this before and after, and takes the result as room for the arguments. */
static void *trace_5_2(uint32_t id, void *record, const void *data, void *argument)
{
    (void)record, (void)data, (void)argument;
    static uint64_t room[CALL_DATA_BYTES_5_2 / sizeof(uint64_t)]; /* one thread makes calls */
    read_clock(id, NULL);
    return room;
}

/* Otherwise a hook that failed would pass for a fast one. */
__attribute__((destructor)) static void check_use(void)
{
    REQUIRE(last_ticks);
}

__attribute__((constructor)) static void attach(void)
{
    const char *name = getenv("FLOOR_FUNCTION");
    __auto_type name_of = HIP_FUNCTION("hipApiName", const char *, uint32_t);
    REQUIRE(name && name_of);
    while (strcmp(name_of(traced_id), name) != 0)
        REQUIRE(++traced_id < ID_LIMIT);

    __auto_type set_tracer = HIP_FUNCTION("hipRegisterTracerCallback", void, void *);
    __auto_type set_tracer_5_2 =
        HIP_FUNCTION("hipRegisterActivityCallback", int, uint32_t, void *, void *);
    if (set_tracer)
        set_tracer(trace);
    else
        set_tracer_5_2(traced_id, trace_5_2, NULL);
}
