/* Stands for AMD's rocTX libraries. Its answers show that it, not ours, was called. */
#include <roctracer/roctx.h>

enum {
    ANSWER = 77
};

void roctxMarkA(const char *message)
{
    (void)message;
}

int roctxRangePushA(const char *message)
{
    (void)message;
    return ANSWER;
}

int roctxRangePop(void)
{
    return ANSWER;
}

roctx_range_id_t roctxRangeStartA(const char *message)
{
    (void)message;
    return ANSWER;
}

void roctxRangeStop(roctx_range_id_t id)
{
    (void)id;
}
