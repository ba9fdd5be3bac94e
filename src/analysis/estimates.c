/* A ratio estimator for each process: its rows count for (all launches / traced launches) each. The
 * error is that of the linearised ratio, taken from the spread between groups of windows. */
#include "analysis/estimates.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "reader/windows.h"

#define COUNT_UNITS 65536.0 /* to a row, so that a fraction of one is a whole number */
#define MOST_UNSAMPLED 0.01 /* of all launches */
#define SURGE 2             /* times the rate of launches in the turns before and after */
#define SURGE_ERRORS 6 /* for each square root of their number, since windows meet some of many */

struct weights {
    struct gp_launch_counts counts;
    double factor; /* 0 if its rows stand only for themselves */
    double spread; /* the factor for residuals: none is left when every launch was traced */
    double doubt;  /* the share of its launches that the windows may say nothing about */
    double shares[GP_WINDOW_GROUPS]; /* of its traced launches */
    uint32_t groups;
    bool is_whole; /* no launch was skipped */
};

struct gp_estimator {
    struct gp_reader *reader;
    GP_ARRAY(struct weights *) by_process;
};

#define ALL_GROUPS ((1U << GP_WINDOW_GROUPS) - 1)

struct gp_estimator *gp_open_estimator(struct gp_reader *reader)
{
    const struct gp_catalog *catalog = gp_reader_catalog(reader);
    for (size_t i = 0; i < catalog->process_count; i++) {
        if (gp_is_light(reader, catalog->processes[i])) {
            struct gp_estimator *estimator = gp_allocate(sizeof *estimator);
            estimator->reader = reader;
            return estimator;
        }
    }
    return NULL;
}

void gp_close_estimator(struct gp_estimator *estimator)
{
    if (!estimator)
        return;
    for (size_t i = 0; i < estimator->by_process.count; i++) {
        if (estimator->by_process.items[i])
            gp_free_launch_counts(&estimator->by_process.items[i]->counts);
        free(estimator->by_process.items[i]);
    }
    free(estimator->by_process.items);
    free(estimator);
}

static bool is_sampled(const struct gp_launch_counts *counts)
{
    return counts->bursts.count >= GP_LEAST_WINDOWS;
}

static double rate_of(const struct gp_launch_counts *counts, size_t turn)
{
    const struct gp_launch_turn *found =
        turn < counts->turns.count ? &counts->turns.items[turn] : NULL;
    return found && found->length_ns ? (double)found->launches / (double)found->length_ns : 0;
}

/* A short surge of launches is likely to fall between two windows, and to be other work than
 * theirs. The spread between windows cannot show that, but the counts do. */
static double launches_in_surges(const struct gp_launch_counts *counts)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < counts->turns.count; i++) {
        const struct gp_launch_turn *turn = &counts->turns.items[i];
        double usual =
            fmax(rate_of(counts, i - 1), rate_of(counts, i + 1)) * (double)turn->length_ns;
        double excess = (double)turn->launches > SURGE * usual ? (double)turn->launches - usual : 0;
        sum += excess;
        squares += excess * excess;
    }
    return fmin(sum, SURGE_ERRORS * sqrt(squares));
}

static struct weights *new_weights(struct gp_reader *reader, const struct gp_process *process)
{
    struct weights *weights = gp_allocate(sizeof *weights);
    const struct gp_launch_counts *counts = &weights->counts;
    weights->counts = gp_find_launch_counts(reader, process);
    weights->is_whole = !gp_is_light(reader, process);
    if (!is_sampled(counts))
        return weights;
    weights->factor = (double)(counts->traced + counts->skipped) / (double)counts->traced;
    weights->spread = weights->factor * sqrt(1 - 1 / weights->factor);
    weights->doubt = fmin(launches_in_surges(counts), (double)counts->skipped) /
                     (double)(counts->traced + counts->skipped);
    for (size_t i = 0; i < counts->bursts.count; i++) {
        weights->shares[i % GP_WINDOW_GROUPS] +=
            (double)counts->bursts.items[i].launches / (double)counts->traced;
        weights->groups |= 1U << i % GP_WINDOW_GROUPS;
    }
    return weights;
}

static unsigned group_at(const struct gp_launch_counts *counts, uint64_t ns)
{
    size_t low = 0, high = counts->bursts.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(counts->bursts.items[middle].since_ns <= ns ? &low : &high) = middle;
    }
    return low % GP_WINDOW_GROUPS;
}

static void add_row(struct gp_estimator *estimator, struct gp_estimate **place,
                    const struct gp_process *process, uint64_t ns, uint64_t duration_ns,
                    uint64_t bytes)
{
    struct weights **found = GP_AT(estimator->by_process, process->index);
    const struct weights *weights =
        *found ? *found : (*found = new_weights(estimator->reader, process));
    struct gp_estimate *estimate = *place ? *place : (*place = gp_allocate(sizeof **place));
    const double values[GP_QUANTITY_COUNT] = {COUNT_UNITS, (double)duration_ns, (double)bytes};
    struct gp_stretch counted = weights->counts.counted;
    if (!weights->factor || ns < counted.begin_ns || ns >= counted.end_ns) {
        for (size_t i = 0; i < GP_QUANTITY_COUNT; i++)
            estimate->totals[i] += values[i];
        estimate->seen_groups |= weights->is_whole ? ALL_GROUPS : 0;
        estimate->known_groups |= weights->is_whole ? ALL_GROUPS : 0;
        return;
    }
    unsigned own_group = group_at(&weights->counts, ns);
    estimate->seen_groups |= 1U << own_group;
    estimate->known_groups |= weights->groups;
    for (size_t i = 0; i < GP_QUANTITY_COUNT; i++) {
        estimate->totals[i] += rint(weights->factor * values[i]);
        estimate->doubts[i] += rint(weights->doubt * weights->factor * values[i]);
        for (unsigned group = 0; group < GP_WINDOW_GROUPS && values[i]; group++)
            estimate->residuals[i][group] +=
                rint(weights->spread * values[i] * ((group == own_group) - weights->shares[group]));
    }
}

void gp_estimate_call(struct gp_estimator *estimator, struct gp_estimate **estimate,
                      const struct gp_call_row *row)
{
    const struct gp_span *span = &row->span;
    add_row(estimator, estimate, span->thread->process, span->begin_ns,
            span->end_ns - span->begin_ns, 0);
}

/* It is the launch that falls into a window. */
static uint64_t launched_at(const struct gp_work_row *row)
{
    return row->launch.correlation ? row->launch.begin_ns : row->begin_ns;
}

void gp_estimate_work(struct gp_estimator *estimator, struct gp_estimate **estimate,
                      const struct gp_work_row *row)
{
    add_row(estimator, estimate, row->stream->device->process, launched_at(row),
            row->end_ns - row->begin_ns,
            row->what->flags & GP_WORK_HAS_BYTES ? row->what->bytes : 0);
}

void gp_estimate_busy(struct gp_estimator *estimator, struct gp_estimate **estimate,
                      const struct gp_work_row *row, uint64_t busy_until_ns)
{
    uint64_t from = GP_MAX(row->begin_ns, busy_until_ns);
    add_row(estimator, estimate, row->stream->device->process, launched_at(row),
            GP_MAX(row->end_ns, from) - from, 0);
}

void gp_merge_estimate(struct gp_estimate **into, const struct gp_estimate *from)
{
    if (!from)
        return;
    struct gp_estimate *sum = *into ? *into : (*into = gp_allocate(sizeof **into));
    for (size_t i = 0; i < GP_QUANTITY_COUNT; i++) {
        sum->totals[i] += from->totals[i];
        sum->doubts[i] += from->doubts[i];
        for (size_t group = 0; group < GP_WINDOW_GROUPS; group++)
            sum->residuals[i][group] += from->residuals[i][group];
    }
    sum->seen_groups |= from->seen_groups;
    sum->known_groups |= from->known_groups;
}

static uint64_t whole_number(double value)
{
    return value < 0x1p63 ? (uint64_t)llrint(value) : INT64_MAX;
}

struct gp_estimated gp_estimated(const struct gp_coverage *coverage,
                                 const struct gp_estimate *estimate, enum gp_quantity quantity)
{
    /* Student's t for 95%, by the number of groups. */
    static const double quantiles[GP_WINDOW_GROUPS + 1] = {
        [GP_LEAST_WINDOWS] = 4.303, 3.182, 2.776, 2.571, 2.447, 2.365};
    if (!estimate || !gp_has_estimates(coverage) ||
        __builtin_popcount(estimate->seen_groups) < GP_LEAST_WINDOWS)
        return (struct gp_estimated){0};
    int groups = __builtin_popcount(estimate->known_groups);
    double squares = 0;
    for (size_t group = 0; group < GP_WINDOW_GROUPS; group++)
        squares += estimate->residuals[quantity][group] * estimate->residuals[quantity][group];
    double error = quantiles[groups] * sqrt(squares * groups / (groups - 1));
    error = hypot(error, estimate->doubts[quantity]);
    if (error > estimate->totals[quantity]) /* one window had most of it, as at a start-up */
        return (struct gp_estimated){0};
    double units = quantity == GP_ESTIMATED_COUNT ? COUNT_UNITS : 1;
    return (struct gp_estimated){true, whole_number(estimate->totals[quantity] / units),
                                 whole_number(error / units)};
}

/* ---- Coverage ---- */

void gp_add_coverage(struct gp_coverage *coverage, struct gp_reader *reader,
                     const struct gp_process *process)
{
    struct gp_windows windows = gp_find_windows(reader, process);
    coverage->recorded_ns += windows.recorded_ns;
    coverage->paused_ns += windows.paused_ns;
    coverage->windows += windows.paused_ns ? windows.recorded.count : 0;
    free(windows.recorded.items);
    if (!gp_is_light(reader, process))
        return;
    struct gp_launch_counts counts = gp_find_launch_counts(reader, process);
    coverage->light_processes++;
    coverage->traced_launches += counts.traced;
    coverage->skipped_launches += counts.skipped;
    coverage->unsampled_launches += is_sampled(&counts) ? 0 : counts.skipped;
    gp_free_launch_counts(&counts);
}

void gp_merge_coverage(struct gp_coverage *into, const struct gp_coverage *from)
{
#define X(sum) into->sum += from->sum;
    GP_COVERAGE_SUMS(X)
#undef X
}

bool gp_has_estimates(const struct gp_coverage *coverage)
{
    return coverage->traced_launches &&
           (double)coverage->unsampled_launches <=
               MOST_UNSAMPLED * (double)(coverage->traced_launches + coverage->skipped_launches);
}

char *gp_describe_coverage(const struct gp_coverage *coverage)
{
    struct gp_bytes text = {0};
    gp_bytes_print(
        &text,
        "Calls and device work were recorded for %.1f%% of the time, in %" PRIu64 " window%s",
        100 * gp_recorded_share(coverage), coverage->windows, coverage->windows == 1 ? "" : "s");
    uint64_t launches = coverage->traced_launches + coverage->skipped_launches;
    if (launches)
        gp_bytes_print(&text, ", with %" PRIu64 " of %" PRIu64 " launches",
                       coverage->traced_launches, launches);
    gp_bytes_print(&text, ".");
    if (gp_has_estimates(coverage))
        gp_bytes_print(&text,
                       " Figures with ~ are estimates, within their error 19 times in 20, of what "
                       "%d windows or more had. The others are of the windows alone.",
                       GP_LEAST_WINDOWS);
    else if (launches)
        gp_bytes_print(&text,
                       " Totals for all of the time are not measured: each process needs launches "
                       "in %d windows. Run for longer, or without --light.",
                       GP_LEAST_WINDOWS);
    return (char *)text.items;
}
