/* Statistics of a set of durations; start it zeroed. All are exact but the percentiles, which come
 * from a histogram with 64 buckets to each doubling: a bucket's middle is within 1/128 of anything
 * in it. */
#ifndef GP_ANALYSIS_DURATIONS_H
#define GP_ANALYSIS_DURATIONS_H

#include <stdint.h>

#include "reader/parcel.h"
#include "support/macros.h"
#include "support/table.h"

#define GP_BUCKET_BITS 6

struct gp_durations {
    uint64_t count;
    uint64_t total;
    uint64_t min;
    uint64_t max;
    /* There is a histogram for every name, so it holds only the buckets from min to max, and only
     * the low bits of their counts. */
    uint16_t *low_bits;
    uint32_t first_bucket;
    uint32_t bucket_count;
    struct gp_table carries; /* bucket -> how often its low bits wrapped */
};

static inline unsigned gp_bucket_of(uint64_t ns)
{
    unsigned shift = 63 - GP_BUCKET_BITS - (unsigned)__builtin_clzll(ns | 1 << GP_BUCKET_BITS);
    return (shift << GP_BUCKET_BITS) + (unsigned)(ns >> shift);
}

void gp_durations_widen(struct gp_durations *durations, uint64_t ns);
void gp_durations_carry(struct gp_durations *durations, unsigned bucket, uint64_t wraps);

static inline void gp_durations_add(struct gp_durations *durations, uint64_t ns)
{
    if (GP_UNLIKELY(!durations->count || ns < durations->min || ns > durations->max))
        gp_durations_widen(durations, ns);
    durations->count++;
    durations->total += ns;
    unsigned bucket = gp_bucket_of(ns);
    if (GP_UNLIKELY(!++durations->low_bits[bucket - durations->first_bucket]))
        gp_durations_carry(durations, bucket, 1);
}

void gp_durations_merge(struct gp_durations *into, const struct gp_durations *from);

/* These two need a count above 0. A percentile is the least duration that `percent` of all are at
 * or below. */
uint64_t gp_durations_mean(const struct gp_durations *durations);
uint64_t gp_durations_percentile(const struct gp_durations *durations, unsigned percent);

#define GP_HISTOGRAM_BARS 32

/* Exact counts from each edge to below the next; the last bar has the maximum too. */
struct gp_histogram {
    unsigned bars;
    uint64_t edges_ns[GP_HISTOGRAM_BARS + 1];
    uint64_t counts[GP_HISTOGRAM_BARS];
};

/* From min to max, about evenly on a logarithmic axis. It needs a count too. */
struct gp_histogram gp_durations_histogram(const struct gp_durations *durations);

/* The histogram of a struct that is itself saved, and loaded, before. */
void gp_save_durations(const struct gp_durations *durations, struct gp_parcel *parcel);
void gp_load_durations(struct gp_durations *durations, struct gp_parcel *parcel);

void gp_durations_free(struct gp_durations *durations);

#endif
