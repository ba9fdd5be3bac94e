/* How well each device's busy time is used: what its copies overlap, and what its grids fill. */
#ifndef GP_ANALYSIS_FINDINGS_USAGE_H
#define GP_ANALYSIS_FINDINGS_USAGE_H

#include "analysis/busy.h"
#include "reader/parcel.h"

struct gp_work_sum {
    uint64_t count;
    uint64_t bytes;
    uint64_t ns;
};

/* `pageable` and `serial` are copies between host and device that are neither tiny nor among the
 * first of their size. Each union holds the one before, so that no time is in two differences.
 * A union is kept up only from when it differs from `kernels`. */
struct gp_device_usage {
    struct gp_union kernels, with_pageable, with_serial, all;
    struct gp_union copies; /* pageable and serial */
    struct gp_work_sum pageable, serial, tiny;
    uint64_t tiny_alone_ns;
    /* At the last kernel */
    struct gp_work_sum looped; /* `serial` */
    uint64_t looped_alone_ns;
    uint64_t rounds; /* kernels that followed such a copy */
    bool follows_copy;
    uint8_t copies_by_size[64];

    uint32_t compute_units; /* 0 if unknown */
    struct gp_union wide_kernels;
    struct gp_work_sum narrow;
    double filled_ns; /* of the narrow ones, had they spread over the whole device */
    /* The narrow kernel with the most time */
    const char *name, *short_name;
    uint64_t name_ns, workgroups;
    GP_ARRAY(uint64_t) ns_by_name; /* only while its host is read */
};

/* Start it zeroed. */
struct gp_usage {
    GP_ARRAY(struct gp_device_usage) devices; /* like the summary's */
};

/* Timed work other than waits. */
void gp_usage_take_work(struct gp_usage *usage, const struct gp_work_row *row);
void gp_usage_end_host(struct gp_usage *usage, size_t device_count);
void gp_usage_save(const struct gp_usage *usage, struct gp_parcel *parcel);
void gp_usage_merge(struct gp_usage *usage, struct gp_parcel *parcel);

#endif
