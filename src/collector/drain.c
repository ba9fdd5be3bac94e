/* A chunk is appended first and freed after, so a kill at any point leaves it somewhere. */
#include "collector/drain.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "format/files.h"
#include "format/liveness.h"
#include "support/file.h"

/* What is known about the chunk that starts at a unit. */
struct unit {
    uint32_t type; /* 0 until its header has been read */
    uint64_t opened_ns;
    struct gp_progress progress;
    uint64_t snapshot_hash; /* of a foreign chunk, as it was last appended */
};

struct gp_pending_chunk {
    uint32_t unit;
    bool is_last;
    uint64_t opened_ns;
};

struct gp_drain {
    char *spool_path;
    char *stream_path;
    int spool_file;
    int stream_file;
    struct gp_spool *spool; /* its header only */
    uint64_t stream_size;
    uint32_t block_count;
    uint64_t seen_alive_ns;
    uint64_t image_hash; /* as it was last appended */
    struct gp_translator translator;
    GP_ARRAY(struct unit) units;
};

struct gp_drain *gp_drain_open(const struct gp_run_folder *folder, uint32_t number)
{
    char *path = gp_format("%s/%" PRIu32 GP_SPOOL_SUFFIX, folder->spool_path, number);
    int file = open(path, O_RDWR | O_CLOEXEC);
    uint64_t magic = 0;
    struct gp_spool *spool = MAP_FAILED;
    if (file >= 0 && gp_read_at(file, &magic, sizeof magic, 0) && magic == GP_SPOOL_MAGIC)
        spool = mmap(NULL, sizeof *spool, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (spool == MAP_FAILED) {
        if (file >= 0)
            close(file);
        free(path);
        return NULL;
    }
    struct gp_drain *drain = gp_allocate(sizeof *drain);
    drain->spool_path = path;
    drain->stream_path = gp_format("%s/%" PRIu32 GP_STREAM_SUFFIX, folder->path, number);
    drain->spool_file = file;
    drain->stream_file = -1;
    drain->spool = spool;
    return drain;
}

bool gp_drain_image_is_alive(struct gp_drain *drain)
{
    uint64_t now = gp_boot_ns();
    bool is_alive = gp_image_is_alive(drain->spool, drain->spool_file);
    if (is_alive)
        drain->seen_alive_ns = now;
    return is_alive;
}

static bool append(struct gp_drain *drain, struct gp_workbench *bench)
{
    if (drain->stream_file < 0)
        drain->stream_file =
            open(drain->stream_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (drain->stream_file < 0 || !gp_append_block(&bench->packer, drain->stream_file,
                                                   &drain->stream_size, drain->block_count)) {
        bench->write_error = errno;
        return false;
    }
    drain->spool->stream_blocks = ++drain->block_count;
    return true;
}

static bool append_image(struct gp_drain *drain, struct gp_workbench *bench, bool is_last)
{
    struct gp_image image;
    memcpy(&image, &drain->spool->image, sizeof image);
    uint64_t hash = gp_hash(0, &image, sizeof image);
    if (hash == drain->image_hash && !is_last)
        return true;
    if (image.ending == GP_IMAGE_NOT_ENDED)
        image.end_ns = drain->seen_alive_ns;
    gp_pack_image(&bench->packer, &image, is_last);
    if (!append(drain, bench))
        return false;
    drain->image_hash = hash;
    return true;
}

/* A vendor's library needs zeros, so that its last record can be told from an earlier chunk's. */
static bool blank(const struct gp_drain *drain, uint32_t unit, uint32_t units)
{
    static uint8_t zeros[GP_UNIT_SIZE];
    for (uint32_t i = 0; i < units; i++)
        if (!gp_write_at(drain->spool_file, zeros, sizeof zeros, gp_unit_offset(unit + i)))
            return false;
    return true;
}

static void release(struct gp_drain *drain, uint32_t unit, bool is_foreign)
{
    _Atomic uint8_t *states = drain->spool->states;
    uint32_t units = 1;
    while (unit + units < GP_MAX_UNITS && states[unit + units] == GP_UNIT_CONTINUED)
        units++;
    states[unit] = GP_UNIT_CONTINUED; /* so that its zeroed header is not taken for damage */
    uint8_t state = is_foreign && blank(drain, unit, units) ? GP_UNIT_BLANK : GP_UNIT_FREE;
    drain->units.items[unit] = (struct unit){0};
    for (uint32_t i = 0; i < units; i++)
        states[unit + i] = state;
}

/* Leaves a block in the packer, unless there is nothing new. */
static bool pack(struct gp_drain *drain, struct gp_workbench *bench,
                 struct gp_pending_chunk pending, struct unit *unit)
{
    struct gp_chunk chunk;
    bool is_sound = gp_read_chunk_header(drain->spool_file, pending.unit, &chunk);
    if (!is_sound) /* the program wrote over it */
        chunk = (struct gp_chunk){.type = GP_CHUNK_WORK};
    if (!pending.is_last && chunk.type != GP_CHUNK_FOREIGN && chunk.used <= unit->progress.bytes)
        return false;
    is_sound &= gp_read_chunk_data(drain->spool_file, pending.unit, &chunk, unit->progress.bytes,
                                   &bench->data);
    if (!pending.is_last && chunk.type == GP_CHUNK_FOREIGN) {
        uint64_t last_hash = unit->snapshot_hash;
        unit->snapshot_hash = gp_hash(0, bench->data.items, bench->data.count);
        if (unit->snapshot_hash == last_hash)
            return false;
    }
    gp_pack_chunk(&bench->packer, &drain->translator, &chunk, bench->data.items, pending.is_last,
                  &unit->progress);
    if (!is_sound)
        bench->packer.header.flags |= GP_BLOCK_DAMAGED;
    return true;
}

static bool drain_chunk(struct gp_drain *drain, struct gp_workbench *bench,
                        struct gp_pending_chunk pending, enum gp_drain_depth depth)
{
    struct unit unit = drain->units.items[pending.unit];
    if (pack(drain, bench, pending, &unit) && !append(drain, bench))
        return false;
    drain->units.items[pending.unit] = unit;
    if (pending.is_last)
        release(drain, pending.unit, unit.type == GP_CHUNK_FOREIGN && depth != GP_DRAIN_ALL);
    return true;
}

static int by_opening(const void *left, const void *right)
{
    const struct gp_pending_chunk *a = left, *b = right;
    return GP_COMPARE(a->opened_ns, b->opened_ns);
}

/* Adds the chunks of definitions, or the others, to the pending ones, oldest first. */
static void find_chunks(struct gp_drain *drain, struct gp_workbench *bench, bool definitions,
                        enum gp_drain_depth depth)
{
    size_t first = bench->pending.count;
    uint32_t count = GP_MIN(drain->spool->unit_count, GP_MAX_UNITS);
    for (uint32_t number = 0; number < count; number++) {
        uint8_t state = drain->spool->states[number];
        if (!gp_unit_starts_chunk(state))
            continue;
        struct unit *unit = GP_AT(drain->units, number);
        struct gp_chunk chunk;
        if (!unit->type && gp_read_chunk_header(drain->spool_file, number, &chunk))
            *unit = (struct unit){.type = chunk.type, .opened_ns = chunk.opened.ns};
        bool is_last = state == GP_UNIT_SEALED || depth == GP_DRAIN_ALL;
        if ((unit->type == GP_CHUNK_DEFINITIONS) == definitions &&
            (is_last || definitions || depth == GP_DRAIN_OPEN_TOO))
            *GP_APPEND(bench->pending) =
                (struct gp_pending_chunk){number, is_last, unit->opened_ns};
    }
    if (bench->pending.count > first)
        qsort(bench->pending.items + first, bench->pending.count - first,
              sizeof *bench->pending.items, by_opening);
}

static bool drain_pending(struct gp_drain *drain, struct gp_workbench *bench, size_t from,
                          size_t to, enum gp_drain_depth depth)
{
    for (size_t i = from; i < to; i++)
        if (!drain_chunk(drain, bench, bench->pending.items[i], depth))
            return false;
    return true;
}

bool gp_drain(struct gp_drain *drain, struct gp_workbench *bench, enum gp_drain_depth depth)
{
    /* Definitions are looked for last and appended first, so none that a chunk needs is missed. */
    bench->pending.count = 0;
    find_chunks(drain, bench, false, depth);
    size_t others = bench->pending.count;
    if (!others && depth == GP_DRAIN_SEALED)
        return true;
    find_chunks(drain, bench, true, depth);
    if (!append_image(drain, bench, false) ||
        !drain_pending(drain, bench, others, bench->pending.count, depth) ||
        !drain_pending(drain, bench, 0, others, depth))
        return false;
    if (depth != GP_DRAIN_ALL)
        return true;
    if (!append_image(drain, bench, true))
        return false;
    unlink(drain->spool_path);
    return true;
}

void gp_drain_close(struct gp_drain *drain)
{
    munmap(drain->spool, sizeof *drain->spool);
    close(drain->spool_file);
    if (drain->stream_file >= 0)
        close(drain->stream_file);
    gp_translator_free(&drain->translator);
    free(drain->units.items);
    free(drain->spool_path);
    free(drain->stream_path);
    free(drain);
}

void gp_workbench_free(struct gp_workbench *bench)
{
    gp_packer_free(&bench->packer);
    free(bench->data.items);
    free(bench->pending.items);
}
