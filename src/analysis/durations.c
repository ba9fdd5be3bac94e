#include "analysis/durations.h"

#include <stdlib.h>

#include "support/memory.h"

#define WIDENING 16 /* buckets */
#define LOW_BITS 16

void gp_durations_widen(struct gp_durations *durations, uint64_t ns)
{
    durations->min = durations->low_bits ? GP_MIN(durations->min, ns) : ns;
    durations->max = GP_MAX(durations->max, ns);
    unsigned first = gp_bucket_of(durations->min) / WIDENING * WIDENING;
    unsigned count = (gp_bucket_of(durations->max) / WIDENING + 1) * WIDENING - first;
    if (count == durations->bucket_count)
        return;
    uint16_t *low_bits = gp_allocate(count * sizeof *low_bits);
    if (durations->low_bits)
        memcpy(low_bits + (durations->first_bucket - first), durations->low_bits,
               durations->bucket_count * sizeof *low_bits);
    free(durations->low_bits);
    durations->low_bits = low_bits;
    durations->first_bucket = first;
    durations->bucket_count = count;
}

void gp_durations_carry(struct gp_durations *durations, unsigned bucket, uint64_t wraps)
{
    gp_table_put(&durations->carries, bucket, gp_table_get(&durations->carries, bucket) + wraps);
}

static uint64_t count_in(const struct gp_durations *durations, unsigned bucket)
{
    return gp_table_get(&durations->carries, bucket) << LOW_BITS |
           durations->low_bits[bucket - durations->first_bucket];
}

static uint64_t least_of(unsigned bucket)
{
    unsigned shift = GP_MAX(bucket >> GP_BUCKET_BITS, 1) - 1;
    return (uint64_t)(bucket - (shift << GP_BUCKET_BITS)) << shift;
}

static uint64_t middle_of(unsigned bucket)
{
    return least_of(bucket) + (least_of(bucket + 1) - least_of(bucket)) / 2;
}

void gp_durations_merge(struct gp_durations *into, const struct gp_durations *from)
{
    if (!from->count)
        return;
    gp_durations_widen(into, from->min);
    gp_durations_widen(into, from->max);
    into->count += from->count;
    into->total += from->total;
    for (unsigned bucket = gp_bucket_of(from->min); bucket <= gp_bucket_of(from->max); bucket++) {
        uint16_t *low_bits = &into->low_bits[bucket - into->first_bucket];
        uint64_t sum = *low_bits + count_in(from, bucket);
        *low_bits = (uint16_t)sum;
        if (sum >> LOW_BITS)
            gp_durations_carry(into, bucket, sum >> LOW_BITS);
    }
}

uint64_t gp_durations_mean(const struct gp_durations *durations)
{
    return (durations->total + durations->count / 2) / durations->count;
}

uint64_t gp_durations_percentile(const struct gp_durations *durations, unsigned percent)
{
    uint64_t rank = (durations->count * percent + 99) / 100;
    if (rank <= 1)
        return durations->min;
    if (rank >= durations->count)
        return durations->max;
    unsigned bucket = durations->first_bucket;
    for (uint64_t seen = 0; (seen += count_in(durations, bucket)) < rank;)
        bucket++;
    uint64_t middle = middle_of(bucket);
    return middle < durations->min ? durations->min : GP_MIN(middle, durations->max);
}

struct gp_histogram gp_durations_histogram(const struct gp_durations *durations)
{
    unsigned first = gp_bucket_of(durations->min), last = gp_bucket_of(durations->max);
    unsigned step = (last - first) / GP_HISTOGRAM_BARS + 1;
    struct gp_histogram histogram = {.bars = (last - first) / step + 1};
    for (unsigned bucket = first; bucket <= last; bucket++)
        histogram.counts[(bucket - first) / step] += count_in(durations, bucket);
    for (unsigned i = 0; i < histogram.bars; i++)
        histogram.edges_ns[i] = GP_MAX(least_of(first + i * step), durations->min);
    histogram.edges_ns[histogram.bars] = durations->max;
    return histogram;
}

void gp_save_durations(const struct gp_durations *durations, struct gp_parcel *parcel)
{
    const struct gp_table *carries = &durations->carries;
    gp_save_bytes(parcel, durations->low_bits, durations->bucket_count * sizeof(uint16_t));
    gp_save_bytes(parcel, carries->slots, carries->capacity * sizeof *carries->slots);
}

static void *load_copy(struct gp_parcel *parcel, size_t size)
{
    return size ? memcpy(gp_resize(NULL, size), gp_next_bytes(parcel, size), size) : NULL;
}

void gp_load_durations(struct gp_durations *durations, struct gp_parcel *parcel)
{
    struct gp_table *carries = &durations->carries;
    durations->low_bits = load_copy(parcel, durations->bucket_count * sizeof(uint16_t));
    carries->slots = load_copy(parcel, carries->capacity * sizeof *carries->slots);
}

void gp_durations_free(struct gp_durations *durations)
{
    free(durations->low_bits);
    gp_table_free(&durations->carries);
}
