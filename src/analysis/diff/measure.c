/* Reads one recording into series. */
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/diff.h"
#include "analysis/estimates.h"
#include "analysis/ranks/places.h"
#include "format/hash.h"
#include "reader/hosts.h"
#include "support/message.h"

struct meter {
    struct gp_diff *diff;
    struct gp_diff_run *run;
    struct gp_table series_places; /* row and class -> 1 + its index */
    struct gp_coverage coverage;
    /* The rest is of one host's reader. */
    GP_ARRAY(uint32_t) rows[GP_DIFF_KIND_COUNT]; /* name id -> 1 + its row */
    GP_ARRAY(uint32_t) patterns; /* a range's name id -> 1 + its pattern's row, or 0 */
    GP_ARRAY(uint8_t) is_cpu;    /* by device: 1 + whether it is one */
    struct gp_counter_sums counters, readings;
    uint64_t first_work_ns;
};

static uint32_t row_named(struct meter *meter, struct gp_diff_row row, const char *name)
{
    row.names[meter->run->side] = name;
    return gp_diff_row_for(meter->diff, row);
}

static struct gp_series *series_of(struct meter *meter, uint32_t row, uint32_t size_class)
{
    struct gp_diff *diff = meter->diff;
    uint64_t key = (uint64_t)row << 8 | size_class;
    uint64_t place = gp_table_get(&meter->series_places, key);
    if (!place) {
        *GP_APPEND(diff->series) = (struct gp_series){
            row, (uint32_t)(meter->run - diff->runs.items), .size_class = size_class};
        gp_table_put(&meter->series_places, key, place = diff->series.count);
    }
    return &diff->series.items[place - 1];
}

/* When all blocks are full, each two become one. */
static void add_to_blocks(struct gp_series *series, uint64_t ns)
{
    if (!series->profile) {
        series->profile = gp_allocate(GP_DIFF_BLOCKS * sizeof *series->profile);
        series->block_size = 1;
        return;
    }
    double *sums = series->profile;
    if (series->timed - 1 == GP_DIFF_BLOCKS * series->block_size) {
        for (size_t i = 0; i < GP_DIFF_BLOCKS; i++)
            sums[i] = i < GP_DIFF_BLOCKS / 2 ? sums[2 * i] + sums[2 * i + 1] : 0;
        series->block_size *= 2;
    }
    sums[(series->timed - 1) / series->block_size] += (double)ns;
}

static uint32_t row_of(struct meter *meter, enum gp_diff_kind kind, struct gp_name name)
{
    uint32_t *place = GP_AT(meter->rows[kind], name.id);
    if (!*place)
        *place = 1 + row_named(meter, (struct gp_diff_row){.kind = kind}, name.id ? name.text : "");
    return *place - 1;
}

static void add_event(struct meter *meter, uint32_t row, uint32_t size_class, bool is_timed,
                      uint64_t ns)
{
    struct gp_series *series = series_of(meter, row, size_class);
    series->count++;
    if (!is_timed)
        return;
    if (size_class)
        gp_durations_add(&series->durations, ns);
    else
        add_to_blocks(series, ns);
    series->timed++;
    series->total_ns += ns;
}

static void add_span(struct meter *meter, uint32_t row, const struct gp_span *span)
{
    add_event(meter, row, 1, !span->unfinished && !span->is_cut, span->end_ns - span->begin_ns);
}

static void take_call(void *meter, const struct gp_call_row *row)
{
    add_span(meter, row_of(meter, GP_DIFF_CALLS, row->name), &row->span);
}

/* Numbered steps occur once each, so only their sum can be judged. */
static void take_range(void *context, const struct gp_range_row *row)
{
    struct meter *meter = context;
    if (row->is_mark)
        return;
    size_t rows_before = meter->diff->rows.count;
    bool is_known = row->name.id && *GP_AT(meter->rows[GP_DIFF_RANGES], row->name.id);
    uint32_t own = row_of(meter, GP_DIFF_RANGES, row->name);
    uint32_t *place = GP_AT(meter->patterns, row->name.id);
    add_span(meter, own, &row->span);
    if (!is_known) {
        char *pattern = gp_pattern_of(row->name.text);
        struct gp_diff_row sum = {GP_DIFF_RANGES, .is_pattern = true};
        *place = strcmp(pattern, row->name.text) != 0 ? 1 + row_named(meter, sum, pattern) : 0;
        free(pattern);
    }
    if (*place) {
        meter->diff->rows.items[*place - 1].members += own >= rows_before || !row->name.id;
        add_span(meter, *place - 1, &row->span);
    }
}

/* On a CPU, many small launches would hide a few large ones. A class spans a factor of 4, and its
 * edges are far from round sizes. */
static uint32_t size_class_of(struct meter *meter, const struct gp_work_row *row)
{
    const struct gp_device *device = row->stream->device;
    uint8_t *is_cpu = GP_AT(meter->is_cpu, device->index);
    if (!*is_cpu) {
        const char *type = gp_property(device->processor, "agent_type");
        *is_cpu = 1 + (type && !strcmp(type, "CPU"));
        if (!meter->run->device)
            meter->run->device =
                gp_arena_text(&meter->diff->text, device->name, strlen(device->name));
    }
    const uint64_t *grid = row->what->grid;
    uint64_t size = row->what->work_class == GP_WORK_KERNEL
                        ? grid[0] * GP_MAX(grid[1], 1) * GP_MAX(grid[2], 1)
                        : row->what->bytes;
    return *is_cpu == 1 ? 0 : 1 + (63 - (uint32_t)__builtin_clzll(3 * size | 1)) / 2;
}

static void take_work(void *context, const struct gp_work_row *row)
{
    struct meter *meter = context;
    unsigned work_class = row->what->work_class;
    if (work_class >= GP_WORK_WAIT)
        return;
    if (row->timed) {
        meter->first_work_ns = GP_MIN(meter->first_work_ns, row->begin_ns);
        meter->run->working_ns = GP_MAX(meter->run->working_ns, row->end_ns - meter->first_work_ns);
    }
    struct gp_name name = row->name;
    if (work_class == GP_WORK_COPY)
        name = (struct gp_name){gp_copy_kind_name(row->what->copy_kind),
                                .id = row->what->copy_kind + 1U};
    add_event(meter, row_of(meter, GP_DIFF_KERNELS + work_class - GP_WORK_KERNEL, name),
              size_class_of(meter, row), row->timed, row->end_ns - row->begin_ns);
    if (row->details->counter_count)
        gp_sum_counters(&meter->counters, row);
}

static void take_reading(void *context, const struct gp_reading_row *row)
{
    gp_sum_reading(&((struct meter *)context)->readings, row);
}

static void take_counters(struct meter *meter, struct gp_counter_sums *sums)
{
    bool is_of_kernels = sums == &meter->counters;
    for (size_t i = 0; i < sums->subjects.count; i++) {
        const struct gp_counted *subject = &sums->subjects.items[i];
        const char *name = subject->name.text;
        uint32_t kernel =
            is_of_kernels
                ? 1 + row_named(meter, (struct gp_diff_row){.kind = GP_DIFF_KERNELS}, name)
                : 0;
        for (size_t at = 0; at < subject->sums.count; at++) {
            const struct gp_counter_column *column = &sums->columns.items[at];
            const struct gp_counter_sum *sum = &subject->sums.items[at];
            if (!sum->count && !sum->missing)
                continue;
            struct gp_diff_row row = {GP_DIFF_COUNTERS, .counter = column->name,
                                      .unit = column->unit, .subject = kernel,
                                      .is_rate = !column->is_count || !is_of_kernels};
            struct gp_series *series = series_of(meter, row_named(meter, row, name), 0);
            gp_merge_counter_sum(&series->counter, sum);
            series->count = series->timed = series->counter.count;
        }
    }
    uint64_t names = 0;
    for (size_t at = 0; is_of_kernels && at < sums->columns.count; at++)
        names += gp_hash(0, sums->columns.items[at].name, strlen(sums->columns.items[at].name));
    meter->run->counters = GP_MAX(meter->run->counters, names);
    if (sums->left_out)
        meter->run->gap = "has more counters than can be summed";
    gp_free_counter_sums(sums);
}

static void read_host(void *context, struct gp_reader *part, struct gp_parcel *parcel)
{
    (void)parcel;
    struct meter *meter = context;
    meter->first_work_ns = UINT64_MAX;
    gp_reader_read(part, &(struct gp_visitor){meter, take_call, take_range, take_work,
                                              .reading = take_reading});
    take_counters(meter, &meter->counters);
    take_counters(meter, &meter->readings);
    const struct gp_catalog *catalog = gp_reader_catalog(part);
    for (size_t i = 0; i < catalog->process_count; i++)
        gp_add_coverage(&meter->coverage, part, catalog->processes[i]);
    for (size_t kind = 0; kind < GP_DIFF_KIND_COUNT; kind++)
        free(meter->rows[kind].items);
    free(meter->patterns.items);
    free(meter->is_cpu.items);
    *meter =
        (struct meter){meter->diff, meter->run, meter->series_places, .coverage = meter->coverage};
}

static void describe_run(const struct meter *meter, const struct gp_reader *reader)
{
    struct gp_diff_run *run = meter->run;
    const struct gp_catalog *catalog = gp_reader_catalog(reader);
    struct gp_sampled sampled = gp_what_was_sampled(reader);
    if (catalog->begin_ns && catalog->end_ns > catalog->begin_ns)
        run->wall_ns = catalog->end_ns - catalog->begin_ns;
    run->is_sampled = sampled.kernels;
    run->is_light = meter->coverage.light_processes;
    /* Only processes with events are listed, and the program that `record` started. */
    for (size_t i = 0; i < catalog->process_count; i++) {
        const struct gp_process *process = catalog->processes[i];
        run->rank_count = GP_MAX(run->rank_count, process->rank_count);
        if (process->ending == GP_ENDING_EXIT && process->status > 0)
            run->gap = "is of a program that failed";
        if (process->kept_from_ns || process->kept_until_ns || process->is_snapshot)
            run->gap = "is the part that a flight recorder kept";
    }
    if (meter->coverage.paused_ns || run->is_light)
        run->gap = run->is_light ? "was made with --light" : "has pauses";
    if (!catalog->whole)
        run->gap = "is not whole ('gpuprof check' says why)";
}

static void keep_percentiles(struct gp_series *series)
{
    if (!series->durations.count)
        return;
    series->profile = gp_allocate(GP_DIFF_PERCENTILES * sizeof *series->profile);
    for (unsigned i = 0; i < GP_DIFF_PERCENTILES; i++)
        series->profile[i] =
            log(fmax(1, (double)gp_durations_percentile(&series->durations, i + 1)));
    gp_durations_free(&series->durations);
}

void gp_diff_measure(struct gp_diff *diff, size_t run, struct gp_selection *selection)
{
    struct meter meter = {diff, .run = &diff->runs.items[run]};
    size_t first = diff->series.count;
    struct gp_reader *reader = gp_reader_survey(meter.run->path);
    if (!reader)
        exit(GP_EXIT_BAD_INPUT);
    gp_read_by_host(reader, selection, &(struct gp_host_task){&meter, .read = read_host}, GP_ALONE);
    describe_run(&meter, reader);
    gp_reader_close(reader);
    gp_selection_rewind(selection);
    for (size_t i = first; i < diff->series.count; i++)
        keep_percentiles(&diff->series.items[i]);
    gp_table_free(&meter.series_places);
    diff->run_counts[meter.run->side]++;
}
