/* CUPTI tells nobody when it turns a second tool away, so the calls with which a library linked to
 * it asks are wrapped. This file is part of the agent, because only that is preloaded. */
#include "agent/agent.h"

/* Values of CUptiResult. The agent is also built where there are no CUDA headers. */
#define NOT_INITIALIZED 15
#define MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED 39

GP_EXPORT int cuptiSubscribe(void *subscriber, void *callback, void *data);
GP_EXPORT int cuptiSubscribe_v2(void *subscriber, void *callback, void *data, void *parameters);

static int notice_refusal(int result)
{
    if (result == MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && gp_source_options("cuda"))
        gp_notice(GP_NOTE, "cuda",
                  "a tool in the program (such as torch.profiler) asked for CUPTI, which serves "
                  "one at a time, so it saw no GPU work; to leave CUPTI to it, record with "
                  "--trace markers");
    return result;
}

int cuptiSubscribe(void *subscriber, void *callback, void *data)
{
    __typeof__(cuptiSubscribe) *real = gp_find_wrapped(__func__, __builtin_return_address(0));
    return real ? notice_refusal(real(subscriber, callback, data)) : NOT_INITIALIZED;
}

int cuptiSubscribe_v2(void *subscriber, void *callback, void *data, void *parameters)
{
    __typeof__(cuptiSubscribe_v2) *real = gp_find_wrapped(__func__, __builtin_return_address(0));
    return real ? notice_refusal(real(subscriber, callback, data, parameters)) : NOT_INITIALIZED;
}
