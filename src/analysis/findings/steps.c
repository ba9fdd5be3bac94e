#include "analysis/findings/steps.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/durations.h"
#include "analysis/ranks/places.h"
#include "format/hash.h"

#define SERIES_LIMIT 2048 /* on a host */
#define DEPTH_LIMIT 3
#define LEAST_STEP_NS 50000 /* of the first, and of the usual one */
#define WARM_UP_STEPS 4     /* at most */
#define LEAST_STEPS 8
#define LEAST_PERIOD 100 /* numbers that come again sooner are of layers or phases, not steps */
#define SLOW_FACTOR 2
#define BUCKETS 160 /* four to each doubling, up to hours */

/* The ranges of a thread whose names differ only in numbers. */
struct gp_series {
    struct gp_slow_steps sums;
    uint64_t seen;
    uint32_t first_name;
    bool is_numbered, is_mixed;
    struct gp_turn first[WARM_UP_STEPS]; /* held back until it is known what is usual */
    struct bucket {
        uint64_t count, ns;
    } buckets[BUCKETS];
};

static uint64_t hash_of_pattern(struct gp_steps *steps, struct gp_name name)
{
    uint64_t *hash = GP_AT(steps->patterns, name.id);
    if (!*hash || !name.id) {
        char *pattern = gp_pattern_of(name.text);
        *hash = gp_hash(0, pattern, strlen(pattern));
        free(pattern);
    }
    return *hash;
}

static void add_step(struct gp_series *series, struct gp_turn step)
{
    struct bucket *bucket =
        &series->buckets[GP_MIN(gp_bucket_of(step.ns) >> (GP_BUCKET_BITS - 2), BUCKETS - 1)];
    bucket->count++;
    bucket->ns += step.ns;
    series->sums.count++;
    series->sums.total_ns += step.ns;
    if (step.ns > series->sums.slowest.ns)
        series->sums.slowest = step;
}

void gp_steps_take_range(struct gp_steps *steps, const struct gp_range_row *row)
{
    const struct gp_span *span = &row->span;
    if (row->depth >= DEPTH_LIMIT || span->unfinished || span->is_cut)
        return;
    uint64_t key = hash_of_pattern(steps, row->name) + span->thread->index;
    uint64_t ns = span->end_ns - span->begin_ns;
    struct gp_series *series = gp_table_get_pointer(&steps->index, key);
    if (!series) {
        if (ns < LEAST_STEP_NS || steps->series.count == SERIES_LIMIT)
            return;
        series = *GP_APPEND(steps->series) = gp_allocate(sizeof *series);
        gp_table_put(&steps->index, key, (uintptr_t)series);
        series->sums.thread = span->thread;
        series->first_name = row->name.id;
        snprintf(series->sums.name, sizeof series->sums.name, "%s", row->name.text);
    }
    if (row->name.id != series->first_name)
        series->is_numbered = true;
    else if (series->is_numbered && series->seen < LEAST_PERIOD)
        series->is_mixed = true;
    struct gp_turn step = {++series->seen, span->begin_ns, ns,
                           row->name.id ? row->name.text : NULL};
    if (step.number <= WARM_UP_STEPS)
        series->first[step.number - 1] = step;
    else
        add_step(series, step);
}

/* ---- After the last row ---- */

/* The mean of the median's bucket. */
static uint64_t usual_ns(const struct gp_series *series)
{
    const struct bucket *bucket = series->buckets;
    for (uint64_t below = bucket->count; 2 * below < series->sums.count; below += bucket->count)
        bucket++;
    return bucket->ns / GP_MAX(bucket->count, 1U);
}

static void find_slow_steps(struct gp_series *series)
{
    struct gp_slow_steps *sums = &series->sums;
    size_t warm = 1;
    while (warm < WARM_UP_STEPS && series->first[warm].ns >= SLOW_FACTOR * usual_ns(series))
        warm++;
    for (; warm < WARM_UP_STEPS; warm++)
        add_step(series, series->first[warm]);
    sums->usual_ns = usual_ns(series);
    for (const struct bucket *bucket = series->buckets; bucket < series->buckets + BUCKETS;
         bucket++) {
        if (bucket->ns >= SLOW_FACTOR * sums->usual_ns * bucket->count) {
            sums->slow_count += bucket->count;
            sums->excess_ns += bucket->ns - sums->usual_ns * bucket->count;
        }
    }
    bool is_two_kinds = 3 * sums->slow_count > sums->count;
    if (is_two_kinds || sums->usual_ns < LEAST_STEP_NS)
        sums->excess_ns = 0;
    if (series->is_numbered) {
        char *pattern = gp_pattern_of(sums->name);
        snprintf(sums->name, sizeof sums->name, "%s", pattern);
        free(pattern);
    } else {
        sums->slowest.name = NULL;
    }
}

static void keep_worst(struct gp_steps *steps, const struct gp_slow_steps *slow)
{
    if (slow->excess_ns > steps->worst.excess_ns)
        steps->worst = *slow;
}

static bool is_repeated(const struct gp_series *series)
{
    return series->seen >= LEAST_STEPS && !series->is_mixed;
}

void gp_steps_end_host(struct gp_steps *steps)
{
    GP_ARRAY(uint64_t) most_ns = {0}; /* by thread */
    for (size_t i = 0; i < steps->series.count; i++) {
        struct gp_series *series = steps->series.items[i];
        uint64_t *most = GP_AT(most_ns, series->sums.thread->index);
        if (is_repeated(series)) {
            find_slow_steps(series);
            *most = GP_MAX(*most, series->sums.total_ns);
        }
    }
    for (size_t i = 0; i < steps->series.count; i++) {
        struct gp_series *series = steps->series.items[i];
        uint32_t thread = series->sums.thread->index;
        series->sums.launches = *GP_AT(steps->launches, thread);
        /* A small part of a step, such as an operator, may well differ from turn to turn. */
        if (2 * series->sums.total_ns >= *GP_AT(most_ns, thread))
            keep_worst(steps, &series->sums);
        free(series);
    }
    free(most_ns.items);
    free(steps->series.items);
    free(steps->patterns.items);
    free(steps->launches.items);
    gp_table_free(&steps->index);
}

#define POINTERS(X) X(thread, thread) X(text, slowest.name)

void gp_steps_save(const struct gp_steps *steps, struct gp_parcel *parcel)
{
    GP_SAVE_WITH(parcel, steps->worst, POINTERS);
}

void gp_steps_merge(struct gp_steps *steps, struct gp_parcel *parcel)
{
    struct gp_slow_steps saved;
    GP_LOAD_WITH(parcel, saved, POINTERS);
    keep_worst(steps, &saved);
}
