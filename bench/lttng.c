/* The peer: rocTX's push and pop as LTTng-UST tracepoints, to be preloaded. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include <roctracer/roctx.h>

#include "lttng_events.h"

int roctxRangePushA(const char *message)
{
    lttng_ust_tracepoint(bench, push, message);
    return 0;
}

int roctxRangePop(void)
{
    lttng_ust_tracepoint(bench, pop);
    return 0;
}
