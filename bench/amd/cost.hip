// bench-hip-cost call|launch|flood COUNT: prints the ns that one takes, in the thread's CPU time
// and in wall time. `flood` launches without ever waiting, so it goes at the device's pace.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

// Few enough that no queue fills, so the device's speed stays out of the figure.
constexpr long burst = 500;

__global__ void empty()
{
}

static double now(clockid_t clock)
{
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void launch()
{
    empty<<<1, 64>>>();
}

static void call()
{
    int device;
    (void)hipGetDevice(&device);
}

static void wait_for_device()
{
    if (hipGetLastError() != hipSuccess || hipDeviceSynchronize() != hipSuccess)
        exit(1);
}

static void measure(void (*operation)(), long count, long between_waits)
{
    double cpu = 0, wall = 0;
    for (long done = 0; done < count; done += between_waits) {
        double cpu_begin = now(CLOCK_THREAD_CPUTIME_ID), wall_begin = now(CLOCK_MONOTONIC);
        for (long i = std::min(between_waits, count - done); i > 0; i--)
            operation();
        wall += now(CLOCK_MONOTONIC) - wall_begin;
        cpu += now(CLOCK_THREAD_CPUTIME_ID) - cpu_begin;
        wait_for_device();
    }
    printf("%.2f %.2f\n", cpu / count, wall / count);
}

int main(int argc, char **argv)
{
    std::string mode = argc == 3 ? argv[1] : "";
    if (mode != "call" && mode != "launch" && mode != "flood")
        return 2;
    long count = atol(argv[2]);
    launch(); // starts the runtime and loads the code
    wait_for_device();
    measure(mode == "call" ? call : launch, count, mode == "launch" ? burst : count);
}
