/* From series to rows with intervals, and from those to a verdict. */
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/diff.h"

#define RISK 0.05       /* that any interval of the rows that matter misses */
#define BLOCK_DEGREES 7 /* of an error from within a run */

/* A row in one run. */
struct cell {
    double count, total_ns, value, error, rough_value, stall;
};

/* A row's noise, until it is known how wide intervals must be. */
struct noise {
    double error; /* of the logarithm of the ratio */
    unsigned degrees;
    bool is_rough; /* the error is a guess, so only a gross change counts: one beyond `stall` */
    double stall;
};

/* ---- Notes ---- */

static void note(struct gp_diff *diff, bool is_obstacle, char *text)
{
    *GP_APPEND(diff->notes) = gp_arena_text(&diff->text, text, strlen(text));
    if (is_obstacle && !diff->obstacle)
        diff->obstacle = diff->notes.items[diff->notes.count - 1];
    free(text);
}

static void note_runs(struct gp_diff *diff)
{
    const struct gp_diff_run *first = diff->runs.items;
    size_t told[3] = {0};
    for (const struct gp_diff_run *run = first; run < first + diff->runs.count; run++) {
        if (run->gap)
            note(diff, !diff->per_event,
                 gp_format("%s %s, so its counts and totals may not compare%s", run->path, run->gap,
                           diff->per_event ? "" : "; --per-event leaves them aside"));
        const char *option = run->counters != first->counters       ? "--counters"
                             : run->is_sampled != first->is_sampled ? "--pc-sampling"
                             : run->is_light != first->is_light     ? "--light"
                                                                    : NULL;
        if (option && !told[0]++)
            note(diff, true,
                 gp_format("%s and %s differ in %s, which changes how kernels run and are timed",
                           first->path, run->path, option));
        if (run->device && first->device && strcmp(run->device, first->device) != 0 && !told[1]++)
            note(diff, false,
                 gp_format("%s ran on %s, and %s on %s", first->path, first->device, run->path,
                           run->device));
        if (run->rank_count != first->rank_count && !told[2]++)
            note(diff, false,
                 gp_format("%s and %s differ in their number of ranks, over which all is summed",
                           first->path, run->path));
    }
}

/* ---- Rows ---- */

static int by_row(const void *left, const void *right)
{
    const struct gp_series *a = left, *b = right;
    return a->row != b->row                 ? GP_COMPARE(a->row, b->row)
           : a->size_class != b->size_class ? GP_COMPARE(a->size_class, b->size_class)
                                            : GP_COMPARE(a->run, b->run);
}

/* Adds the series from `first` on that have its row and class to the cells, and returns their end.
 * The first with enough events is the reference of all. */
static size_t add_class(const struct gp_diff *diff, size_t first, struct cell *cells)
{
    const struct gp_series *all = diff->series.items, *reference = NULL;
    size_t end = first;
    unsigned sides = 0;
    for (; end < diff->series.count && all[end].row == all[first].row &&
           all[end].size_class == all[first].size_class;
         end++) {
        if (all[end].timed < GP_DIFF_LEAST_EVENTS)
            continue;
        reference = reference ? reference : &all[end];
        sides |= 1U << diff->runs.items[all[end].run].side;
    }
    for (const struct gp_series *series = all + first; series < all + end; series++) {
        struct gp_measured measured = gp_diff_estimate(series, sides == 3 ? reference : NULL,
                                                       diff->rows.items[series->row].kind);
        struct cell *cell = &cells[series->run];
        cell->count += (double)series->count;
        cell->total_ns += (double)series->total_ns;
        cell->value += measured.value;
        cell->error += measured.error;
        cell->rough_value += measured.is_rough ? fabs(measured.value) : 0;
        cell->stall = fmax(cell->stall, measured.stall);
    }
    return end;
}

/* Fills in the row's sides. Its share is left as a time. */
static struct noise compare(const struct gp_diff *diff, struct gp_diff_row *row,
                            const struct cell *cells)
{
    double within = 0, between = 0, inverse = 0, stall = 0;
    unsigned runs = 0;
    bool is_rough = false;
    for (int side = 0; side < 2; side++) {
        struct gp_diff_side *sum = &row->sides[side];
        double count = (double)diff->run_counts[side], known = 0, squares = 0, errors = 0, time = 0;
        for (size_t run = 0; run < diff->run_counts[side]; run++) {
            const struct cell *cell = cells++;
            sum->count += cell->count / count;
            sum->total_ns += cell->total_ns / count;
            if (isnan(cell->value) || (!cell->count && (row->counter || diff->per_event)))
                continue;
            double events = diff->per_event && !row->counter ? cell->count : 1;
            double value = cell->value / events, step = value - sum->value;
            sum->value += step / ++known;
            squares += step * (value - sum->value);
            errors += pow(cell->error / events, 2);
            time += cell->value / count;
            is_rough |= cell->rough_value > fabs(cell->value) / 2;
            stall = fmax(stall, cell->stall);
        }
        sum->value = known && row->names[side] ? sum->value : NAN;
        row->share = fmax(row->share, time);
        within += errors / known / pow(sum->value, 2);
        between += squares / pow(sum->value, 2);
        inverse += 1 / known;
        runs += (unsigned)known;
    }
    between = runs > 2 ? between / (runs - 2) : 0;
    if (runs >= GP_DIFF_LEAST_RUNS) /* a few may agree by chance, so there is a floor */
        return (struct noise){sqrt(inverse) * fmax(sqrt(between), gp_diff_noises[row->kind] / 2),
                              .degrees = runs - 2};
    return (struct noise){sqrt(fmax(within, between * inverse)), BLOCK_DEGREES, is_rough, stall};
}

static void add_cells(struct cell *sums, const struct cell *cells, size_t count)
{
    for (struct cell *sum = sums; sum < sums + count; sum++, cells++)
        if (!isnan(cells->value))
            *sum = (struct cell){sum->count + cells->count,
                                 sum->total_ns + cells->total_ns,
                                 sum->value + cells->value,
                                 sum->error + cells->error,
                                 sum->rough_value + cells->rough_value,
                                 fmax(sum->stall, cells->stall)};
}

/* Rows for the sums catch what no other does: a new kernel, or many small ones. `sums` has the
 * cells of each kind of device work, and then of all three. */
static void add_totals(struct gp_diff *diff, const struct cell *sums, struct noise *noises)
{
    size_t names[GP_DIFF_KIND_COUNT][2] = {0}, shared[GP_DIFF_KIND_COUNT] = {0};
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct gp_diff_row *row = &diff->rows.items[i];
        names[row->kind][GP_BASE] += !!row->names[GP_BASE];
        names[row->kind][GP_NEW] += !!row->names[GP_NEW];
        shared[row->kind] += row->names[GP_BASE] && row->names[GP_NEW];
    }
    for (size_t kind = 0; kind < GP_DIFF_CALLS; kind++) {
        size_t base = names[kind][GP_BASE], new = names[kind][GP_NEW];
        if (!new || (base == 1 && new == 1 && shared[kind]))
            continue;
        const char *name = base ? "(all)" : "(all device work)";
        struct gp_diff_row total = {kind, {name, name}, .is_total = true};
        noises[diff->rows.count] =
            compare(diff, &total, &sums[(base ? kind : GP_DIFF_CALLS) * diff->runs.count]);
        *GP_APPEND(diff->rows) = total;
    }
}

static void compare_rows(struct gp_diff *diff, struct noise *noises)
{
    size_t runs = diff->runs.count, at = 0;
    struct cell *cells = gp_allocate((2 + GP_DIFF_CALLS) * runs * sizeof *cells);
    struct cell *sums = cells + runs;
    double wholes[GP_DIFF_KIND_COUNT] = {0}; /* all device work is in the first */
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct gp_diff_row *row = &diff->rows.items[i];
        memset(cells, 0, runs * sizeof *cells);
        while (at < diff->series.count && diff->series.items[at].row == i)
            at = add_class(diff, at, cells);
        if (row->is_pattern && row->members < GP_DIFF_LEAST_EVENTS)
            row->names[GP_BASE] = row->names[GP_NEW] = NULL;
        noises[i] = compare(diff, row, cells);
        wholes[row->kind < GP_DIFF_CALLS ? 0 : row->kind] += row->is_pattern ? 0 : row->share;
        if (row->kind < GP_DIFF_CALLS) {
            add_cells(sums + row->kind * runs, cells, runs);
            add_cells(sums + GP_DIFF_CALLS * runs, cells, runs);
        }
    }
    if (!diff->per_event)
        add_totals(diff, sums, noises);
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct gp_diff_row *row = &diff->rows.items[i];
        double whole = wholes[row->kind < GP_DIFF_CALLS ? 0 : row->kind];
        if (row->counter) /* its kernel has an earlier row */
            row->share = row->subject && wholes[0] ? diff->rows.items[row->subject - 1].share : 1;
        else
            row->share = whole > 0 ? row->share / whole : 0;
    }
    free(cells);
}

static void give_verdict(struct gp_diff_row *row, const struct noise *noise, double factor)
{
    double base = row->sides[GP_BASE].value, new = row->sides[GP_NEW].value;
    double ratio = base == new ? 1 : base > 0 && new >= 0 ? new / base : NAN;
    double margin = factor * noise->error;
    if (noise->is_rough && !(fabs(log(ratio)) > margin && fabs(new - base) > noise->stall))
        margin = NAN;
    row->change = ratio - 1;
    row->low = ratio * exp(-margin) - 1;
    row->high = ratio * exp(margin) - 1;
    row->verdict = !row->names[GP_BASE]            ? GP_VERDICT_APPEARED
                   : !row->names[GP_NEW]           ? GP_VERDICT_VANISHED
                   : isnan(base) || isnan(new)     ? GP_VERDICT_NOT_MEASURED
                   : !base || !new || isnan(ratio) ? (new > base   ? GP_VERDICT_MORE
                                                      : new < base ? GP_VERDICT_LESS
                                                                   : GP_VERDICT_SAME)
                   : isnan(margin)                 ? GP_VERDICT_TOO_FEW
                   : row->low > 0                  ? GP_VERDICT_MORE
                   : row->high < 0                 ? GP_VERDICT_LESS
                                                   : GP_VERDICT_SAME;
}

/* ---- The verdict ---- */

static double weight_of(const struct gp_diff_row *row)
{
    return row->verdict == GP_VERDICT_SAME || row->verdict >= GP_VERDICT_TOO_FEW ? 0
           : row->change > -1 ? row->share * fabs(row->change) / (1 + fmax(row->change, 0))
                              : row->share;
}

/* The total, regressions, changes that matter, and then the largest. */
static int by_note(const void *left, const void *right)
{
    const struct gp_diff_row *rows[] = {left, right};
    double keys[2][5];
    for (int i = 0; i < 2; i++) {
        const struct gp_diff_row *row = rows[i];
        double weight = weight_of(row) >= GP_DIFF_LEAST_SHARE / 10 ? weight_of(row) : 0;
        memcpy(
            keys[i],
            (double[]){-(double)row->kind, row->is_total, row->is_regression, weight, row->share},
            sizeof keys[i]);
    }
    for (size_t i = 0; i < GP_COUNT_OF(keys[0]); i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] > keys[1][i] ? -1 : 1;
    int order = strcmp(gp_diff_name(rows[0]), gp_diff_name(rows[1]));
    return order || !rows[0]->counter ? order : strcmp(rows[0]->counter, rows[1]->counter);
}

static void choose_kinds(struct gp_diff *diff)
{
    unsigned found[2] = {0};
    for (size_t i = 0; i < diff->rows.count; i++)
        for (int side = 0; side < 2; side++)
            found[side] |= (unsigned)!isnan(diff->rows.items[i].sides[side].value)
                           << diff->rows.items[i].kind;
    if (!diff->gating_kinds)
        diff->gating_kinds = (found[GP_BASE] | found[GP_NEW]) & GP_DIFF_DEVICE_KINDS;
    if (!diff->gating_kinds)
        diff->gating_kinds = 1U << GP_DIFF_RANGES;
    for (int side = 0; side < 2 && !isnan(diff->threshold); side++)
        if (!(found[side] & diff->gating_kinds))
            note(diff, true,
                 gp_format("%s has nothing of the kinds that gate; check --gate and the filters",
                           side ? "NEW" : "BASE"));
}

void gp_diff_judge(struct gp_diff *diff)
{
    note_runs(diff);
    if (diff->series.count)
        qsort(diff->series.items, diff->series.count, sizeof *diff->series.items, by_row);
    struct noise *noises = gp_allocate((diff->rows.count + GP_DIFF_CALLS) * sizeof *noises);
    compare_rows(diff, noises);
    choose_kinds(diff);

    struct gp_diff_row *rows = diff->rows.items;
    size_t candidates = 0, kept = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        rows[i].gates = diff->gating_kinds >> rows[i].kind & 1 && !rows[i].is_rate &&
                        rows[i].share >= GP_DIFF_LEAST_SHARE && rows[i].names[GP_BASE] &&
                        rows[i].names[GP_NEW];
        candidates += rows[i].gates;
    }
    GP_ARRAY(double) factors = {0}; /* by degrees of freedom */
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct gp_diff_row row = rows[i];
        double *factor = GP_AT(factors, noises[i].degrees);
        if (!*factor)
            *factor = gp_student_t(noises[i].degrees, RISK / 2 / (double)GP_MAX(candidates, 1));
        give_verdict(&row, &noises[i], *factor);
        diff->unjudged_rows += row.gates && row.verdict >= GP_VERDICT_TOO_FEW;
        row.gates &= row.verdict < GP_VERDICT_TOO_FEW;
        diff->gating_rows += row.gates;
        row.is_regression = row.gates && row.low > diff->threshold;
        diff->regressions += row.is_regression;
        if (row.names[GP_BASE] || row.names[GP_NEW])
            rows[kept++] = row;
    }
    if (!diff->gating_rows && !diff->obstacle && !isnan(diff->threshold))
        note(diff, true,
             gp_format("nothing that gates %s",
                       diff->unjudged_rows
                           ? "has enough timed events; two recordings a side judge even single ones"
                           : "is on both sides with 1% of the time or more"));
    if ((diff->rows.count = kept))
        qsort(rows, kept, sizeof *rows, by_note);
    free(factors.items);
    free(noises);
}

void gp_diff_free(struct gp_diff *diff)
{
    for (size_t i = 0; i < diff->series.count; i++)
        free(diff->series.items[i].profile);
    free(diff->series.items);
    free(diff->rows.items);
    free(diff->runs.items);
    free(diff->notes.items);
    gp_table_free(&diff->row_places);
    gp_arena_free(&diff->text);
}
