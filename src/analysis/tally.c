#include "analysis/tally.h"

#include <stdlib.h>

#include "reader/windows.h"

/* ---- Entries ---- */

bool gp_has_room(const struct gp_tally *tally, enum gp_section_id section)
{
    bool has_other = gp_find_entry(tally, section, GP_OTHER);
    return tally->summary->sections[section].entries.count - has_other < GP_NAME_LIMIT;
}

__attribute__((noinline)) struct gp_entry *gp_add_entry(struct gp_tally *tally,
                                                        enum gp_section_id section, size_t key,
                                                        const struct gp_entry *names)
{
    static const struct gp_entry other = {.name = "other", .is_other = true};
    __typeof__(tally->summary->sections->entries) *entries =
        &tally->summary->sections[section].entries;
    uint32_t other_place = *GP_AT(tally->places[section], GP_OTHER);
    bool is_named = key != GP_OTHER && gp_has_room(tally, section);
    if (is_named || !other_place)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an array with room has items */
        *GP_APPEND(*entries) = is_named ? *names : other;
    if (!is_named && !other_place)
        other_place = tally->places[section].items[GP_OTHER] = (uint32_t)entries->count;
    uint32_t place = is_named ? (uint32_t)entries->count : other_place;
    *GP_AT(tally->places[section], key) = place;
    return &entries->items[place - 1];
}

void gp_add_owned(struct gp_owned *into, const struct gp_owned *from)
{
    into->count += from->count;
    into->timed += from->timed;
    into->total_ns += from->total_ns;
    gp_merge_estimate(&into->estimate, from->estimate);
}

/* ---- Rows ---- */

static inline void add_span(struct gp_entry *entry, const struct gp_span *span)
{
    entry->count++;
    entry->unfinished += span->unfinished;
    gp_durations_add(&entry->durations, span->end_ns - span->begin_ns);
}

static void take_call(void *context, const struct gp_call_row *row)
{
    struct gp_tally *tally = context;
    gp_ranks_take_call(&tally->summary->ranks, row);
    gp_idle_take_call(&tally->summary->idle, row);
    if (tally->summary->overview)
        gp_overview_take_call(tally->summary->overview, row);
    size_t key = gp_key_of_call(row->name, row->api);
    struct gp_entry *entry = gp_find_entry(tally, GP_SECTION_CALLS, key);
    if (!entry)
        entry = gp_add_entry(tally, GP_SECTION_CALLS, key,
                             &(struct gp_entry){.name = row->name.text, .api = row->api});
    add_span(entry, &row->span);
    if (row->is_inner) {
        entry->inner++;
        entry->inner_ns += row->span.end_ns - row->span.begin_ns;
    }
    if (tally->estimator)
        gp_estimate_call(tally->estimator, &entry->estimate, row);
}

static void take_range(void *context, const struct gp_range_row *row)
{
    struct gp_tally *tally = context;
    gp_ranks_take_range(&tally->summary->ranks, row);
    gp_idle_take_range(&tally->summary->idle, row);
    if (tally->summary->overview)
        gp_overview_take_range(tally->summary->overview, row);
    enum gp_section_id section = row->is_mark ? GP_SECTION_MARKS : GP_SECTION_RANGES;
    struct gp_entry *entry = gp_find_entry(tally, section, row->name.id);
    if (!entry)
        entry =
            gp_add_entry(tally, section, row->name.id, &(struct gp_entry){.name = row->name.text});
    if (row->is_mark) {
        entry->count++;
        return;
    }
    add_span(entry, &row->span);
    gp_steps_take_range(&tally->summary->findings.steps, row);
    entry->nested += row->is_pushed;
    entry->self_ns += row->self_ns;
}

static inline __attribute__((always_inline)) struct gp_entry *
entry_of_work(struct gp_tally *tally, const struct gp_work_row *row)
{
    unsigned work_class = row->what->work_class;
    if (work_class == GP_WORK_COPY) {
        const char *kind = gp_copy_kind_name(row->what->copy_kind);
        size_t key = row->what->copy_kind + 1U;
        struct gp_entry *entry = gp_find_entry(tally, GP_SECTION_COPIES, key);
        return entry ? entry
                     : gp_add_entry(tally, GP_SECTION_COPIES, key,
                                    &(struct gp_entry){.name = *kind ? kind : "unknown"});
    }
    enum gp_section_id section = work_class == GP_WORK_KERNEL ? GP_SECTION_KERNELS
                                 : work_class == GP_WORK_WAIT ? GP_SECTION_WAITS
                                                              : GP_SECTION_COMMANDS;
    struct gp_entry *entry = gp_find_entry(tally, section, row->name.id);
    return entry ? entry
                 : gp_add_entry(tally, section, row->name.id,
                                &(struct gp_entry){.name = row->name.text,
                                                   .short_name = row->short_name.text,
                                                   .symbol = row->symbol.text});
}

/* Before the row is added to its device. */
static __attribute__((noinline)) void estimate_work(struct gp_tally *tally, struct gp_entry *entry,
                                                    const struct gp_work_row *row)
{
    gp_estimate_work(tally->estimator, &entry->estimate, row);
    if (row->what->work_class >= GP_WORK_WAIT)
        return;
    struct gp_owned *owned = GP_AT(tally->owned, row->launch.range_path);
    gp_estimate_work(tally->estimator, &owned->estimate, row);
    struct gp_device_summary *device =
        GP_AT(tally->summary->devices, row->stream->device->physical);
    if (row->timed)
        gp_estimate_busy(tally->estimator, &device->estimate, row, device->busy.all.end_ns);
}

static void take_work(void *context, const struct gp_work_row *row)
{
    struct gp_tally *tally = context;
    gp_ranks_take_work(&tally->summary->ranks, row);
    gp_idle_take_work(&tally->summary->idle, row);
    if (tally->summary->overview)
        gp_overview_take_work(tally->summary->overview, row);
    const struct gp_work *what = row->what;
    uint64_t duration = row->end_ns - row->begin_ns;
    struct gp_entry *entry = entry_of_work(tally, row);
    entry->count++;
    if (row->timed)
        gp_durations_add(&entry->durations, duration);
    else if (row->unfinished)
        entry->unfinished++;
    else if (row->failed)
        entry->failed++;
    if (what->flags & GP_WORK_HAS_BYTES) {
        entry->sized++;
        entry->bytes += what->bytes;
        entry->timed_bytes += row->timed ? what->bytes : 0;
        entry->sized_ns += duration;
    }
    if (what->flags & GP_WORK_PAGEABLE)
        entry->pageable++;
    if (row->details->counter_count)
        gp_sum_counters(&tally->summary->counters, row);
    if (what->flags & GP_WORK_TIMED_BY_COUNTER)
        tally->summary->timed_by_counter++;
    if (tally->estimator)
        estimate_work(tally, entry, row);
    if (what->work_class >= GP_WORK_WAIT)
        return;

    struct gp_owned *owned = GP_AT(tally->owned, row->launch.range_path);
    owned->count++;
    owned->timed += row->timed;
    owned->total_ns += duration;
    struct gp_device_summary *device =
        GP_AT(tally->summary->devices, row->stream->device->physical);
    if (row->timed) {
        gp_busy_add(&device->busy, row);
        gp_usage_take_work(&tally->summary->findings.usage, row);
    } else {
        device->untimed++;
    }
    gp_steps_take_work(&tally->summary->findings.steps, row);
    if (row->launch.stack && row->timed)
        gp_add_launch(&tally->summary->stacks, row);
}

static void take_reading(void *context, const struct gp_reading_row *row)
{
    const struct gp_tally *tally = context;
    gp_sum_reading(&tally->summary->readings, row);
}

static void take_sample(void *context, const struct gp_sample_row *row)
{
    const struct gp_tally *tally = context;
    gp_add_sample(&tally->summary->hot, row);
}

static void take_host_sample(void *context, const struct gp_host_sample_row *row)
{
    const struct gp_tally *tally = context;
    gp_add_host_sample(&tally->summary->stacks, row);
}

/* ---- After the last row of a host ---- */

static void finish_devices(struct gp_summary *summary)
{
    struct gp_table users = {0};
    for (size_t i = 0; i < summary->catalog->device_count; i++) {
        const struct gp_device *view = summary->catalog->devices[i];
        struct gp_device_summary *device = GP_AT(summary->devices, view->physical);
        /* A program on top of HSA knows the device by its own runtime's number. */
        if (!device->view || (device->view->api == GP_API_HSA && view->api != GP_API_HSA))
            device->view = view;
        uint64_t user = (uint64_t)view->physical << 32 | view->process->index;
        device->process_count += !gp_table_get(&users, user);
        gp_table_put(&users, user, 1);
    }
    gp_table_free(&users);
    for (size_t i = 0; i < summary->devices.count; i++)
        gp_busy_finish(&summary->devices.items[i].busy);
}

static void add_pauses(struct gp_summary *summary)
{
    for (size_t i = 0; i < summary->catalog->process_count; i++)
        gp_add_coverage(&summary->coverage, summary->reader, summary->catalog->processes[i]);
    for (size_t i = 0; summary->coverage.paused_ns && i < summary->devices.count; i++) {
        struct gp_device_summary *device = &summary->devices.items[i];
        struct gp_windows windows = gp_find_windows(summary->reader, device->view->process);
        device->paused_ns = gp_paused_within(
            &windows, (struct gp_stretch){device->busy.begin_ns, device->busy.all.end_ns});
        free(windows.recorded.items);
    }
}

void gp_take_rows(struct gp_tally *tally)
{
    struct gp_summary *summary = tally->summary;
    struct gp_reader *reader = summary->reader;
    tally->estimator = gp_open_estimator(reader);
    gp_ranks_begin(&summary->ranks, summary->catalog);
    gp_idle_begin(&summary->idle, reader);
    if (summary->overview)
        gp_overview_begin(summary->overview, reader);
    const struct gp_visitor post_mortem = {&summary->ranks.post_mortem, gp_post_mortem_take_call,
                                           gp_post_mortem_take_range,
                                           .work = gp_post_mortem_take_work};
    gp_reader_read(reader, &(struct gp_visitor){.context = tally,
                                                .call = take_call,
                                                .range = take_range,
                                                .work = take_work,
                                                .reading = take_reading,
                                                .sample = take_sample,
                                                .host_sample = take_host_sample,
                                                .left_out = &post_mortem});
    gp_close_estimator(tally->estimator);
    summary->lacks_owners = summary->catalog->range_path_count >= GP_RANGE_PATH_LIMIT;
    finish_devices(summary);
    add_pauses(summary);
    gp_ranks_end_host(&summary->ranks);
    gp_idle_end_host(&summary->idle);
    gp_usage_end_host(&summary->findings.usage, summary->devices.count);
    gp_steps_end_host(&summary->findings.steps);
    if (summary->overview)
        gp_overview_end_host(summary->overview);
    gp_end_samples(&summary->hot, reader);
}

void gp_tally_free(struct gp_tally *tally)
{
    for (size_t i = 0; i < GP_SECTION_COUNT; i++)
        free(tally->places[i].items);
    for (size_t i = 0; i < tally->owned.count; i++)
        free(tally->owned.items[i].estimate);
    free(tally->owned.items);
}
