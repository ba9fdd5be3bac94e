/* bench-ranges floor|roctx PAIRS: prints the ns that a begin and an end take together, then the
 * peak memory of this process and of its parent, in KiB. */
#include <roctracer/roctx.h>
#include <stdio.h>

#include "format/clock.h"
#include "format/process.h"

#define FLOOR_SLOTS 4096

static volatile uint64_t slots[FLOOR_SLOTS];

static void store_timestamps(long pairs)
{

    for (long i = 0; i < 2 * pairs; i += 2) {
        slots[i % FLOOR_SLOTS] = gp_read_counter();
        slots[(i + 1) % FLOOR_SLOTS] = gp_read_counter();
    }
}

static void push_and_pop(long pairs)
{
    for (long i = 0; i < pairs; i++) {
        roctxRangePushA("attention.forward");
        roctxRangePop();
    }
}

static long peak_kib(pid_t pid)
{
    char path[32], status[4096];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    gp_read_small_file(path, status, sizeof status);
    const char *peak = strstr(status, "VmHWM:");
    return peak ? strtol(peak + strlen("VmHWM:"), NULL, 10) : 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long pairs = strtol(argv[2], NULL, 10);
    uint64_t begin = gp_boot_ns();
    (strcmp(argv[1], "floor") ? push_and_pop : store_timestamps)(pairs);
    double each = (double)(gp_boot_ns() - begin) / (double)pairs;
    printf("%.3f %ld %ld\n", each, peak_kib(getpid()), peak_kib(getppid()));
    return 0;
}
