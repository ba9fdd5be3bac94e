/* Makes a range "barrier" for each pair of 64-bit times on its input, or a mark if they are equal.
 * They count from the time that it prints. Needs GPUPROF_CLOCK=boottime. */
#include <inttypes.h>
#include <roctracer/roctx.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int64_t now_ns;

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (!now_ns || clock_id != CLOCK_BOOTTIME)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = (struct timespec){now_ns / 1000000000, now_ns % 1000000000};
    return 0;
}

int main(void)
{
    roctxMarkA("start");
    struct timespec start;
    clock_gettime(CLOCK_BOOTTIME, &start);
    int64_t start_ns = start.tv_sec * 1000000000 + start.tv_nsec, times[2];
    printf("%" PRId64 "\n", start_ns);
    while (fread(times, sizeof times, 1, stdin)) {
        now_ns = start_ns + times[0];
        if (times[0] == times[1]) {
            roctxMarkA("barrier");
            continue;
        }
        roctxRangePushA("barrier");
        now_ns = start_ns + times[1];
        roctxRangePop();
    }
    return 0;
}
