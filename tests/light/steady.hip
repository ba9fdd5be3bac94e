// steady.h on HIP.
#include <hip/hip_runtime.h>

#include "steady.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

extern "C" __global__ void often()
{
}

extern "C" __global__ void seldom()
{
}

extern "C" __global__ void once()
{
}

static void *buffer;

static void launch(enum kernel kernel)
{
    if (kernel == OFTEN || kernel == HUGE_OFTEN)
        often<<<kernel == OFTEN ? 10 : 30000, 1>>>();
    else if (kernel == SELDOM)
        seldom<<<200, 1>>>();
    else
        once<<<1, 1>>>();
}

static void fill_and_wait()
{
    if (hipMemsetAsync(buffer, 0, FILL_BYTES, nullptr) || hipDeviceSynchronize())
        exit(1);
}

static void switch_recording(int is_on)
{
    printf("returned status=%d\n", is_on ? hipProfilerStart() : hipProfilerStop());
}

int main(int, char **argv)
{
    return hipMalloc(&buffer, FILL_BYTES) ? 1 : obey_all(argv);
}
