#include "analysis/summary.h"

#include <stdlib.h>

#include "analysis/tally.h"

const char *const gp_section_keys[GP_SECTION_COUNT] = {
#define X(section, key, heading) key,
    GP_SECTIONS(X)
#undef X
};

void gp_entry_merge(struct gp_entry *into, const struct gp_entry *from)
{
    gp_durations_merge(&into->durations, &from->durations);
#define X(sum) into->sum += from->sum;
    GP_SUMS(X)
#undef X
    gp_merge_estimate(&into->estimate, from->estimate);
}

void gp_entry_free(struct gp_entry *entry)
{
    gp_durations_free(&entry->durations);
    free(entry->estimate);
    free(entry->owned.estimate);
}

/* ---- After the last row ---- */

static uint64_t lost_samples(const struct gp_catalog *catalog)
{
#define X(cause, name, explanation) [GP_LOSS_##cause] = (name),
    static const char *const causes[] = {GP_LOSS_CAUSES(X)};
#undef X
    uint64_t count = 0;
    for (size_t i = 0; i < catalog->loss_count; i++)
        if (!strcmp(catalog->losses[i].cause, causes[GP_LOSS_SAMPLES]))
            count += catalog->losses[i].count;
    return count;
}

/* A name that is open several times, one inside the other, owns the work only once. */
static void give_work_to_ranges(struct gp_tally *tally)
{
    const struct gp_range_path *paths = tally->summary->catalog->range_paths;
    for (size_t path = tally->owned.count; path-- > 1;) {
        const struct gp_owned *owned = &tally->owned.items[path];
        gp_add_owned(&tally->owned.items[paths[path].parent], owned);
        struct gp_entry *range = gp_find_entry(tally, GP_SECTION_RANGES, paths[path].name.id);
        if (!range || !owned->count)
            continue;
        uint32_t outer = paths[path].parent;
        while (outer && gp_find_entry(tally, GP_SECTION_RANGES, paths[outer].name.id) != range)
            outer = paths[outer].parent;
        if (!outer)
            gp_add_owned(&range->owned, owned);
    }
}

bool gp_has_device_time(const struct gp_summary *summary, const struct gp_entry *range)
{
    const struct gp_catalog *catalog = summary->catalog;
    if (!gp_knows_owners(summary))
        return false;
    if (range->owned.count)
        return range->owned.timed;
    return range->nested && !summary->coverage.paused_ns &&
           (catalog->kernels || catalog->copies || catalog->commands);
}

/* A range that only launches is over long before its work is. */
static uint64_t weight_of(const struct gp_entry *entry)
{
    return GP_MAX(entry->durations.total, entry->owned.total_ns);
}

static int by_weight(const void *left, const void *right)
{
    const struct gp_entry *a = left, *b = right;
    if (a->is_other != b->is_other)
        return a->is_other - b->is_other;
    if (weight_of(a) != weight_of(b))
        return weight_of(a) > weight_of(b) ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(a->name, b->name);
}

static struct gp_union busy_of_devices(const struct gp_summary *summary)
{
    struct gp_union sum = {0};
    for (size_t i = 0; i < summary->devices.count; i++) {
        sum.count += summary->devices.items[i].busy.all.count > 0;
        sum.covered_ns += summary->devices.items[i].busy.all.covered_ns;
    }
    return sum;
}

static void finish(struct gp_tally *tally)
{
    struct gp_summary *summary = tally->summary;
    const struct gp_catalog *catalog = summary->catalog;
    if (catalog->begin_ns && catalog->end_ns > catalog->begin_ns)
        summary->wall_ns = catalog->end_ns - catalog->begin_ns;
    summary->lacks_owners |= catalog->range_path_count >= GP_RANGE_PATH_LIMIT;
    give_work_to_ranges(tally);
    gp_finish_counter_sums(&summary->counters);
    gp_finish_counter_sums(&summary->readings);
    gp_finish_hot_spots(&summary->hot);
    gp_finish_stack_sums(&summary->stacks, summary->reader);
    gp_ranks_finish(&summary->ranks, catalog, &summary->coverage, busy_of_devices(summary));
    summary->lost_samples = lost_samples(catalog);
    for (size_t i = 0; i < GP_SECTION_COUNT; i++) {
        struct gp_section *section = &summary->sections[i];
        if (section->entries.count)
            qsort(section->entries.items, section->entries.count, sizeof(struct gp_entry),
                  by_weight);
    }
}

/* ---- Host by host ---- */

struct task {
    struct gp_tally *whole; /* NULL in a helper */
    size_t page_hosts;      /* of the whole recording if it is for the page; else 0 */
};

static struct task task_of(struct gp_tally *tally, struct gp_reader *whole, bool is_for_page)
{
    return (struct task){tally, is_for_page ? GP_MAX(gp_reader_catalog(whole)->host_count, 1U) : 0};
}

static struct gp_summary summary_of(struct gp_reader *reader, const struct task *task)
{
    return (struct gp_summary){
        reader, gp_reader_catalog(reader), .sampled = gp_what_was_sampled(reader),
        .overview = task->page_hosts ? gp_overview_new(task->page_hosts) : NULL};
}

static void read_host(void *context, struct gp_reader *part, struct gp_parcel *parcel)
{
    const struct task *task = context;
    if (!parcel) {
        gp_take_rows(task->whole);
        return;
    }
    struct gp_summary summary = summary_of(part, task);
    struct gp_tally tally = {.summary = &summary};
    gp_take_rows(&tally);
    gp_save_tally(&tally, parcel);
    gp_tally_free(&tally);
    gp_summary_free(&summary);
}

static void merge_host(void *context, struct gp_parcel *parcel)
{
    const struct task *task = context;
    gp_merge_tally(task->whole, parcel);
}

void gp_summarize(struct gp_summary *summary, struct gp_reader *whole,
                  const struct gp_selection *selection, const struct gp_team *team,
                  bool is_for_page)
{
    struct gp_tally tally = {.summary = summary};
    struct task task = task_of(&tally, whole, is_for_page);
    *summary = summary_of(whole, &task);
    gp_read_by_host(whole, selection, &(struct gp_host_task){&task, read_host, merge_host, true},
                    team);
    finish(&tally);
    gp_idle_finish(summary, selection);
    gp_findings_finish(summary);
    gp_tally_free(&tally);
}

void gp_help_summarize(struct gp_reader *whole, const struct gp_selection *selection,
                       const struct gp_team *team, bool is_for_page)
{
    struct task task = task_of(NULL, whole, is_for_page);
    gp_help_read(whole, selection, &(struct gp_host_task){&task, read_host, NULL, true}, team);
}

void gp_summary_free(struct gp_summary *summary)
{
    for (size_t i = 0; i < GP_SECTION_COUNT; i++) {
        struct gp_section *section = &summary->sections[i];
        for (size_t entry = 0; entry < section->entries.count; entry++)
            gp_entry_free(&section->entries.items[entry]);
        free(section->entries.items);
    }
    for (size_t i = 0; i < summary->devices.count; i++)
        free(summary->devices.items[i].estimate);
    free(summary->devices.items);
    gp_free_counter_sums(&summary->counters);
    gp_free_counter_sums(&summary->readings);
    gp_free_hot_spots(&summary->hot);
    gp_free_stack_sums(&summary->stacks);
    gp_ranks_free(&summary->ranks);
    gp_idle_free(&summary->idle);
    gp_overview_free(summary->overview);
    gp_findings_free(&summary->findings);
}
