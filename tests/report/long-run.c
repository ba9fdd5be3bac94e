/* long-run STEPS: makes the events of a training loop as fast as it can, about 400 in a step, with
 * kernels on several streams. Each stream reports them in order, and later than the one before it.
 * Prints how many kernels it made and their total duration. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/backend.h"
#include "format/clock.h"

#define LAYERS 20
#define KERNELS_PER_LAYER 10
#define KERNEL_NAMES 64
#define STREAMS 8
#define LAG 128 /* kernels in flight on stream 0; stream 1 has twice as many, and so on */

static struct launch {
    struct gp_work work;
    uint64_t id, begin_ns, end_ns;
} in_flight[STREAMS][LAG * STREAMS];

static uint32_t kernel_names[KERNEL_NAMES];
static uint64_t kernels, total_ns;

static void complete(const struct launch *launch)
{
    if (launch->id)
        gp_work_done(&launch->work, launch->id, launch->begin_ns, launch->end_ns);
}

static void launch_kernel(void)
{
    static struct gp_function function = {
        .name = "launch", .api = GP_API_CUDA, .flags = GP_FUNCTION_LAUNCHES};
    unsigned kind = kernels % KERNEL_NAMES, stream = kind % STREAMS;
    struct launch *launch = &in_flight[stream][kernels++ / STREAMS % (LAG * (stream + 1))];
    complete(launch);
    launch->work = (struct gp_work){.work_class = GP_WORK_KERNEL,
                                    .api = GP_API_CUDA,
                                    .name = kernel_names[kind],
                                    .stream = stream};
    launch->id = gp_new_id();
    gp_call_enter(&function, launch->id, NULL);
    gp_work_launched(&launch->work, launch->id);
    gp_call_return(0);
    launch->begin_ns = gp_boot_ns() + 5000 + random() % 20000;
    launch->end_ns = launch->begin_ns + 1000 * (1 + kind) + random() % 500;
    total_ns += launch->end_ns - launch->begin_ns;
}

int main(int argc, char **argv)
{
    char name[32];
    for (int i = 0; i < KERNEL_NAMES; i++) {
        snprintf(name, sizeof name, "kernel_%d", i);
        kernel_names[i] = gp_name_id(name);
    }
    for (long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0; steps > 0; steps--) {
        gp_range_push(GP_DOMAIN_ROCTX, "step");
        for (int layer = 0; layer < LAYERS; layer++) {
            snprintf(name, sizeof name, "layer %d", layer);
            gp_range_push(GP_DOMAIN_ROCTX, name);
            for (int i = 0; i < KERNELS_PER_LAYER; i++)
                launch_kernel();
            gp_range_pop(GP_DOMAIN_ROCTX);
        }
        gp_range_pop(GP_DOMAIN_ROCTX);
    }
    for (int stream = 0; stream < STREAMS; stream++)
        for (int i = 0; i < LAG * STREAMS; i++)
            complete(&in_flight[stream][i]);
    printf("%" PRIu64 " %" PRIu64 "\n", kernels, total_ns);
    return 0;
}
