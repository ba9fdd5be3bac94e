/* Turns one device's event times into CLOCK_BOOTTIME ns. */
#ifndef GP_OPENCL_CLOCK_H
#define GP_OPENCL_CLOCK_H

#include <stdint.h>

/* Start it zeroed. An offset is host time minus device time, modulo 2^64. */
struct gp_cl_clock {
    unsigned ruled_out;     /* how many of the host's clocks it has proved not to be */
    uint64_t offset;        /* of the next of those; after the last, an estimate */
    uint64_t offset_ns;     /* when `offset` held; 0 if there is none */
    uint64_t latest_end;    /* of all commands so far, on the device's clock */
    uint64_t latest_end_ns; /* what that was turned into */
};

struct gp_cl_interval {
    uint64_t begin_ns;
    uint64_t end_ns;
};

/* On the device's clock. */
struct gp_cl_times {
    uint64_t queued;
    uint64_t start;
    uint64_t end;
};

/* `call` is when the command was enqueued. The result lies between its begin and now. */
struct gp_cl_interval gp_cl_to_host_time(struct gp_cl_clock *clock, struct gp_cl_interval call,
                                         struct gp_cl_times times);

#endif
