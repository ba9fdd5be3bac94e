#include "collector/ring.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "support/file.h"

#define SEGMENTS 16     /* in a full ring */
#define DISK_BLOCK 4096 /* what a stream costs beyond its size, at most */
#define REMEMBERED_IMAGES 64

struct gp_ended_image {
    uint32_t number;
    uint64_t segment;
    uint64_t events;
    uint64_t samples;
};

void gp_ring_open(struct gp_ring *ring, struct gp_run_folder *folder)
{
    *ring = (struct gp_ring){.folder = folder,
                             .size = folder->ring.size,
                             .overwrites = folder->ring.size && !folder->ring.keeps_oldest,
                             .discards = folder->ring.size && folder->ring.keeps_oldest,
                             .first_segment = 1,
                             .file = -1};
}

void gp_ring_close(struct gp_ring *ring)
{
    if (ring->file >= 0)
        close(ring->file);
    free(ring->costs.items);
    free(ring->ended.items);
}

static char *path_of(const struct gp_ring *ring, uint64_t number, const char *suffix)
{
    return gp_format("%s/%" PRIu64 "%s", ring->folder->path, number, suffix);
}

static void remove_file(const struct gp_ring *ring, uint64_t number, const char *suffix)
{
    char *path = path_of(ring, number, suffix);
    unlink(path);
    free(path);
}

/* The sum first, and it names the stream, so that a kill neither loses nor doubles the count. */
static bool forget(struct gp_ring *ring, const struct gp_ended_image *image)
{
    struct gp_forgotten sum = {ring->forgotten.images + 1, ring->forgotten.events + image->events,
                               ring->forgotten.samples + image->samples, image->number, 0};
    sum.checksum = GP_CHECKSUM(&sum);
    char *path = gp_format("%s/" GP_FORGOTTEN_FILE, ring->folder->path);
    int file = open(path, O_WRONLY | O_CREAT | GP_OWN_FILE, 0666);
    bool is_written = file >= 0 && gp_write_at(file, &sum, sizeof sum, 0);
    if (file >= 0)
        close(file);
    free(path);
    if (is_written) {
        ring->forgotten = sum;
        remove_file(ring, image->number, GP_STREAM_SUFFIX);
    }
    return is_written;
}

static void forget_images(struct gp_ring *ring)
{
    struct gp_ended_image *images = ring->ended.items;
    size_t count = 0;
    while (count + REMEMBERED_IMAGES < ring->ended.count &&
           images[count + REMEMBERED_IMAGES].segment < ring->first_segment &&
           forget(ring, &images[count]))
        count++;
    if (count)
        memmove(images, images + count, (ring->ended.count -= count) * sizeof *images);
}

static void make_room(struct gp_ring *ring, uint64_t size)
{
    size_t needed = ring->is_opening ? 2 : 1; /* the oldest must have its opening whole */
    while (ring->used + size > ring->size && ring->costs.count > needed) {
        remove_file(ring, ring->first_segment++, GP_SEGMENT_SUFFIX);
        ring->used -= ring->costs.items[0];
        memmove(ring->costs.items, ring->costs.items + 1, --ring->costs.count * sizeof(uint64_t));
        forget_images(ring);
    }
}

static void charge(struct gp_ring *ring, uint64_t size)
{
    ring->used += size;
    if (ring->costs.count)
        ring->costs.items[ring->costs.count - 1] += size;
}

/* The newest events matter most, so a ring gives way to a full disk, and leaves room for spools. */
bool gp_ring_gives_way(struct gp_ring *ring)
{
    uint64_t size = GP_MAX(ring->used - ring->used / 4, GP_LEAST_RING_SIZE);
    if (!ring->overwrites || (errno != ENOSPC && errno != EDQUOT) ||
        size >= GP_MIN(ring->used, ring->size))
        return false;
    ring->has_met_quota |= errno == EDQUOT;
    ring->size = size;
    make_room(ring, 0);
    if (!ring->has_given_way)
        gp_add_notice(ring->folder, GP_NOTE,
                      "the disk or a quota was full, so the ring gave up some of its size");
    ring->has_given_way = true;
    return true;
}

/* It takes back at most half of the room, which the program needs too. What is left of a quota is
 * not known. */
static void grow_back(struct gp_ring *ring)
{
    struct statvfs disk;
    uint64_t wanted = ring->folder->ring.size;
    if (ring->size == wanted || ring->has_met_quota || fstatvfs(ring->file, &disk))
        return;
    uint64_t room = ring->used + (uint64_t)disk.f_bavail * disk.f_frsize;
    ring->size = GP_MAX(ring->size, GP_MIN(room / 2, wanted));
}

bool gp_ring_append(struct gp_ring *ring, struct gp_packer *packer, uint32_t image)
{
    uint64_t size = sizeof packer->header + packer->stored.count;
    make_room(ring, size);
    while (!gp_append_block(packer, ring->file, &ring->file_size, image))
        if (!gp_ring_gives_way(ring))
            return false;
    charge(ring, size);
    return true;
}

bool gp_ring_needs_segment(const struct gp_ring *ring)
{
    if (!ring->costs.count)
        return ring->overwrites;
    /* The first are smaller, so that there is one to delete however soon the disk is full. */
    uint64_t size = GP_MIN(ring->size / SEGMENTS, GP_MAX(ring->used / 4, GP_LEAST_RING_SIZE / 2));
    return ring->costs.items[ring->costs.count - 1] - ring->opening_cost >= size;
}

static void open_newest(struct gp_ring *ring, int flags)
{
    if (ring->file >= 0)
        close(ring->file);
    char *path = path_of(ring, gp_newest_segment(ring), GP_SEGMENT_SUFFIX);
    ring->file = open(path, O_WRONLY | GP_OWN_FILE | flags, 0666);
    ring->file_size = ring->file < 0 ? 0 : (uint64_t)lseek(ring->file, 0, SEEK_END);
    free(path);
}

bool gp_ring_begin_segment(struct gp_ring *ring)
{
    grow_back(ring);
    *GP_APPEND(ring->costs) = 0;
    ring->is_opening = true;
    do
        open_newest(ring, O_CREAT | O_EXCL);
    while (ring->file < 0 && gp_ring_gives_way(ring));
    /* A device's wild time must not put the future out of sight. */
    struct gp_clock_pair now = gp_pair_clocks(ring->folder->shared->setup.clock);
    struct gp_packer start = {.header = {.type = GP_BLOCK_SEGMENT,
                                         .sequence = gp_newest_segment(ring),
                                         .first_time = GP_MIN(ring->latest.ticks, now.ticks),
                                         .last_time = GP_MIN(ring->latest.ns, now.ns),
                                         .clocks = now}};
    return ring->file >= 0 && gp_ring_append(ring, &start, 0);
}

void gp_ring_finish_opening(struct gp_ring *ring, bool is_written)
{
    ring->is_opening = false;
    if (is_written) {
        ring->opening_cost = ring->costs.items[ring->costs.count - 1];
        return;
    }
    remove_file(ring, gp_newest_segment(ring), GP_SEGMENT_SUFFIX);
    ring->used -= ring->costs.items[--ring->costs.count];
    open_newest(ring, 0);
}

bool gp_ring_discards(struct gp_ring *ring, uint64_t opened_ns)
{
    uint64_t size = ring->size;
    if (!ring->discards || opened_ns <= ring->last_kept_ns)
        return false;
    if (!ring->until_ns && ring->used >= size - size / SEGMENTS)
        ring->until_ns = opened_ns - 1;
    ring->last_kept_ns = ring->until_ns ? ring->until_ns : opened_ns;
    return ring->until_ns;
}

void gp_ring_end_image(struct gp_ring *ring, uint32_t image, const struct gp_account *account,
                       uint64_t stream_size, bool has_events)
{
    if (ring->overwrites) {
        make_room(ring, stream_size + DISK_BLOCK);
        charge(ring, stream_size + DISK_BLOCK);
    } else if (has_events || !ring->until_ns) {
        charge(ring, DISK_BLOCK);
        return;
    }
    *GP_APPEND(ring->ended) =
        (struct gp_ended_image){image, account->segment, account->events, account->samples};
    forget_images(ring);
}
