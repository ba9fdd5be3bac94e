/* The floor for rocTX with no profiler: two calls into a shared library that do nothing. */
#include <roctracer/roctx.h>

int roctxRangePushA(const char *message)
{
    (void)message;
    return 0;
}

int roctxRangePop(void)
{
    return 0;
}
