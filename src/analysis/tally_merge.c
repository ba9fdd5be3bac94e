/* Saves the tally of a host, and adds what was saved to that of the whole. */
#include <stdlib.h>

#include "analysis/tally.h"

/* What the whole calls each range of a host, by the place of its entry. */
struct range_ids {
    uint32_t *items;
    size_t count;
    size_t capacity;
};

static void save_estimate(struct gp_parcel *parcel, const struct gp_estimate *estimate)
{
    if (estimate)
        GP_SAVE(parcel, *estimate);
}

/* `*estimate` is the saver's pointer, which only says whether there is one. */
static void load_estimate(struct gp_parcel *parcel, struct gp_estimate **estimate)
{
    if (*estimate) {
        *estimate = gp_allocate(sizeof **estimate);
        GP_LOAD(parcel, **estimate);
    }
}

/* ---- Entries ---- */

static void save_entry(struct gp_parcel *parcel, const struct gp_entry *entry)
{
    GP_SAVE(parcel, *entry);
    gp_save_text(parcel, entry->is_other ? "" : entry->name);
    gp_save_text(parcel, entry->short_name);
    gp_save_text(parcel, entry->symbol);
    gp_save_durations(&entry->durations, parcel);
    save_estimate(parcel, entry->estimate);
}

static struct gp_name load_name(const struct gp_tally *whole, enum gp_section_id section,
                                struct gp_parcel *parcel)
{
    if (!gp_has_room(whole, section))
        return gp_load_known_name(parcel);
    bool is_marker = section == GP_SECTION_RANGES || section == GP_SECTION_MARKS;
    return is_marker ? gp_load_marker(parcel) : gp_load_name(parcel);
}

/* Returns the id of its name, or 0 if it went to "other". */
static uint32_t merge_entry(struct gp_tally *whole, enum gp_section_id section,
                            struct gp_parcel *parcel)
{
    struct gp_entry saved;
    GP_LOAD(parcel, saved);
    struct gp_name name = load_name(whole, section, parcel);
    size_t key = section == GP_SECTION_CALLS ? gp_key_of_call(name, saved.api) : name.id;
    struct gp_entry *entry = gp_find_entry(whole, section, key);
    bool needs_names = !entry && key != GP_OTHER && gp_has_room(whole, section);
    struct gp_entry names = {.name = name.text, .api = saved.api};
    names.short_name = needs_names ? gp_load_text(parcel) : gp_next_text(parcel);
    names.symbol = needs_names ? gp_load_text(parcel) : gp_next_text(parcel);
    if (!entry)
        entry = gp_add_entry(whole, section, key, &names);
    gp_load_durations(&saved.durations, parcel);
    load_estimate(parcel, &saved.estimate);
    gp_entry_merge(entry, &saved);
    gp_entry_free(&saved);
    return entry->is_other ? 0 : name.id;
}

/* ---- What ranges own: by path, since names that are apart on a host may be one in the whole ----
 */

static void save_paths(const struct gp_tally *tally, struct gp_parcel *parcel)
{
    const struct gp_summary *summary = tally->summary;
    GP_SAVE_EACH (parcel, tally->owned, i) {
        const struct gp_range_path *path = &summary->catalog->range_paths[i];
        const struct gp_entry *range =
            i ? gp_find_entry(tally, GP_SECTION_RANGES, path->name.id) : NULL;
        gp_save_number(parcel, path->parent);
        gp_save_number(
            parcel,
            range ? 1 + (size_t)(range - summary->sections[GP_SECTION_RANGES].entries.items) : 0);
        GP_SAVE(parcel, tally->owned.items[i]);
        save_estimate(parcel, tally->owned.items[i].estimate);
    }
}

static void merge_paths(struct gp_tally *whole, struct gp_parcel *parcel,
                        const struct range_ids *ids)
{
    GP_ARRAY(uint32_t) paths = {0};
    GP_LOAD_EACH (parcel) {
        uint64_t parent = gp_load_number(parcel), place = gp_load_number(parcel);
        uint32_t path = parent < paths.count ? paths.items[parent] : 0;
        if (place && place <= ids->count) /* else a filter has left that range out */
            path = gp_path_in_whole(parcel, path, ids->items[place - 1]);
        *GP_APPEND(paths) = path;
        struct gp_owned saved;
        GP_LOAD(parcel, saved);
        load_estimate(parcel, &saved.estimate);
        gp_add_owned(GP_AT(whole->owned, path), &saved);
        free(saved.estimate);
    }
    free(paths.items);
}

/* ---- All of it ---- */

#define DEVICE_SUMMARY(X) X(device, view)

void gp_save_tally(const struct gp_tally *tally, struct gp_parcel *parcel)
{
    const struct gp_summary *summary = tally->summary;
    for (size_t section = 0; section < GP_SECTION_COUNT; section++)
        GP_SAVE_EACH (parcel, summary->sections[section].entries, i)
            save_entry(parcel, &summary->sections[section].entries.items[i]);
    save_paths(tally, parcel);
    GP_SAVE_EACH (parcel, summary->devices, i) {
        GP_SAVE_WITH(parcel, summary->devices.items[i], DEVICE_SUMMARY);
        save_estimate(parcel, summary->devices.items[i].estimate);
    }
    gp_save_number(parcel, summary->timed_by_counter);
    gp_save_number(parcel, summary->lacks_owners);
    GP_SAVE(parcel, summary->coverage);
    gp_save_counter_sums(&summary->counters, parcel);
    gp_save_counter_sums(&summary->readings, parcel);
    gp_save_hot_spots(&summary->hot, parcel);
    gp_save_stack_sums(&summary->stacks, parcel);
    gp_ranks_save(&summary->ranks, parcel);
    gp_idle_save(&summary->idle, parcel);
    gp_usage_save(&summary->findings.usage, parcel);
    gp_steps_save(&summary->findings.steps, parcel);
    if (summary->overview)
        gp_overview_save(summary->overview, parcel);
}

static void merge_sections(struct gp_tally *whole, struct gp_parcel *parcel)
{
    struct range_ids ids = {0};
    for (size_t section = 0; section < GP_SECTION_COUNT; section++) {
        GP_LOAD_EACH (parcel) {
            uint32_t id = merge_entry(whole, section, parcel);
            if (section == GP_SECTION_RANGES)
                *GP_APPEND(ids) = id;
        }
    }
    merge_paths(whole, parcel, &ids);
    free(ids.items);
}

void gp_merge_tally(struct gp_tally *whole, struct gp_parcel *parcel)
{
    struct gp_summary *summary = whole->summary;
    merge_sections(whole, parcel);
    GP_LOAD_EACH (parcel) {
        struct gp_device_summary *device = GP_APPEND(summary->devices);
        GP_LOAD_WITH(parcel, *device, DEVICE_SUMMARY);
        load_estimate(parcel, &device->estimate);
    }
    summary->timed_by_counter += gp_load_number(parcel);
    summary->lacks_owners |= gp_load_number(parcel);
    struct gp_coverage coverage;
    GP_LOAD(parcel, coverage);
    gp_merge_coverage(&summary->coverage, &coverage);
    gp_merge_counter_sums(&summary->counters, parcel);
    gp_merge_readings(&summary->readings, parcel);
    gp_merge_hot_spots(&summary->hot, parcel);
    gp_merge_stack_sums(&summary->stacks, parcel);
    gp_ranks_merge(&summary->ranks, parcel);
    gp_idle_merge(&summary->idle, parcel);
    gp_usage_merge(&summary->findings.usage, parcel);
    gp_steps_merge(&summary->findings.steps, parcel);
    if (summary->overview)
        gp_overview_merge(summary->overview, parcel);
}
