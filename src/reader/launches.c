#include "reader/launches.h"

#define LAUNCH_MEMORY (16 << 20)
#define ANNOUNCEMENT_MEMORY (8 << 20)

/* How far a device's clock may put work before its launch, with the two still joined. */
#define CLOCK_SLACK_NS GP_NS_PER_S

#define NO_LAUNCH ((struct gp_launch){.range = GP_NO_NAME})

static bool awaits_work(const void *item)
{
    const struct gp_launch_entry *entry = item;
    if (!entry->correlation)
        return entry->is_announced || entry->work_count;
    return entry->launches_many || !entry->is_settled;
}

static bool is_pending(const void *item)
{
    return ((const struct gp_announcement *)item)->is_pending;
}

void gp_begin_launches(struct gp_reader *reader)
{
    reader->launches = (struct gp_pages){.item_size = sizeof(struct gp_launch_entry),
                                         .memory_limit = LAUNCH_MEMORY,
                                         .is_needed = awaits_work};
    reader->announcements = (struct gp_pages){.item_size = sizeof(struct gp_announcement),
                                              .memory_limit = ANNOUNCEMENT_MEMORY,
                                              .is_needed = is_pending};
}

static struct gp_announcement *announcement(struct gp_reader *reader,
                                            const struct gp_image_state *image, uint64_t id)
{
    return gp_pages_at(&reader->announcements, gp_launch_key(image, id));
}

void gp_announce(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id,
                 const struct gp_work *work, bool is_call_read)
{
    struct gp_launch_entry *entry = gp_launch_entry(reader, image, id);
    /* An entry that is gone although its call was read has had its work. */
    if (entry->is_settled || (is_call_read && !entry->correlation))
        return;
    entry->is_announced = true;
    *announcement(reader, image, id) = (struct gp_announcement){*work, true};
}

void gp_withdraw(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id)
{
    announcement(reader, image, id)->is_pending = false;
}

void gp_settle_launch(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id)
{
    struct gp_launch_entry *entry = gp_launch_entry(reader, image, id);
    if (entry->is_announced && !entry->is_settled)
        gp_withdraw(reader, image, id);
    entry->is_settled = true;
    entry->work_count++;
}

uint64_t gp_log_range(struct gp_reader *reader, struct gp_name name)
{
    struct gp_bytes *entry = &reader->logged_range;
    entry->count = 0;
    gp_bytes_add(entry, &name.size, sizeof name.size);
    gp_bytes_add(entry, name.text, name.size + (size_t)1);
    uint64_t place = reader->range_log.size;
    gp_scratch_write(&reader->range_log, entry->items, entry->count, place);
    return reader->logged_range_place = GP_LOGGED_RANGE | place;
}

static struct gp_name logged_range(struct gp_reader *reader, uint64_t range)
{
    struct gp_bytes *entry = &reader->logged_range; /* it once held this name, so it has room */
    uint32_t size;
    if (reader->logged_range_place != range) {
        reader->logged_range_place = range;
        gp_scratch_read(&reader->range_log, &size, sizeof size, range - GP_LOGGED_RANGE);
        gp_scratch_read(&reader->range_log, entry->items, sizeof size + size + 1,
                        range - GP_LOGGED_RANGE);
    }
    memcpy(&size, entry->items, sizeof size);
    return (struct gp_name){(const char *)entry->items + sizeof size, size, 0};
}

void gp_find_launch(struct gp_reader *reader, struct gp_image_state *image, uint64_t id,
                    uint64_t work_ns, bool settles, struct gp_launch *launch)
{
    if (!id) {
        *launch = NO_LAUNCH;
        return;
    }
    struct gp_launch_entry *entry = gp_launch_entry(reader, image, id);
    while (!entry->correlation && gp_advance_threads(reader, image, work_ns + CLOCK_SLACK_NS))
        entry = gp_launch_entry(reader, image, id);
    if (settles && entry->is_announced && !entry->is_settled)
        gp_withdraw(reader, image, id);
    entry->is_settled |= settles;
    entry->work_count++;
    if (!entry->correlation || entry->begin_ns < image->from_ns) {
        *launch = NO_LAUNCH;
        return;
    }
    *launch = (struct gp_launch){.correlation = entry->correlation,
                                 .thread = reader->threads.items[entry->thread],
                                 .begin_ns = entry->begin_ns,
                                 .ordinal = entry->work_count - 1,
                                 .range = entry->range & GP_LOGGED_RANGE
                                              ? logged_range(reader, entry->range)
                                              : reader->names.by_id.items[entry->range],
                                 .range_path = entry->range_path,
                                 .stack = entry->stack,
                                 .tie_ns = entry->tie_ns};
}
