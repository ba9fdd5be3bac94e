/* Finds the blocks of one image: those in its stream, and those that its spool still holds. The
 * collector may be at work, or may have been killed at any point, so a chunk can be in both. */
#include <inttypes.h>

#include "format/files.h"
#include "format/liveness.h"
#include "format/pack.h"
#include "reader/unpack.h"

#define SEARCH_WINDOW (64 << 10)
#define SALVAGE_MEMORY (32 << 20)

struct indexer {
    struct gp_reader *reader;
    struct gp_image_state *image;
    uint64_t offset; /* in the stream */
    uint32_t next_number;
    uint32_t expected_blocks;
    struct gp_bytes data;
    struct gp_packer packer;
    struct gp_translator translator;
};

static uint64_t size_of(int file)
{
    struct stat status;
    return fstat(file, &status) ? 0 : (uint64_t)status.st_size;
}

static void note_version(struct indexer *indexer, unsigned version)
{
    indexer->reader->newest_version = GP_MAX(indexer->reader->newest_version, version);
}

static void add_piece(struct indexer *indexer, const struct gp_block *block, enum gp_place place,
                      uint64_t offset)
{
    struct gp_image_state *image = indexer->image;
    struct gp_piece piece = {.offset = offset,
                             .sequence = block->sequence,
                             .first_time = block->first_time,
                             .writer = block->writer,
                             .first_record = block->first_record,
                             .record_count = block->record_count,
                             .stored_size = block->stored_size,
                             .payload_size = block->payload_size,
                             .order = (uint32_t)image->pieces.count,
                             .type = block->type,
                             .flags = block->flags,
                             .place = (uint8_t)place};
    if (block->type == GP_BLOCK_IMAGE) {
        if (gp_load_payload(indexer->reader, image, &piece, &indexer->data) &&
            indexer->data.count >= sizeof image->image) {
            memcpy(&image->image, indexer->data.items, sizeof image->image);
            image->is_described = true;
            image->is_closed = block->flags & GP_BLOCK_LAST;
        }
        return;
    }
    if (block->type < GP_CHUNK_THREAD || block->type > GP_CHUNK_SWITCHES) {
        image->damaged_parts++;
        return;
    }
    if (block->clocks.ns)
        *GP_APPEND(image->run->timescale.pairs) = block->clocks;
    if (block->type != GP_CHUNK_FOREIGN && (block->flags & GP_BLOCK_DAMAGED))
        image->damaged_parts++;
    if (block->type == GP_CHUNK_SAMPLES)
        image->last_sample_ns = GP_MAX(image->last_sample_ns, block->last_time);
    *GP_APPEND(image->pieces) = piece;
}

/* The next place after `offset` where a block could start, or `size`. */
static uint64_t search_for_block(struct indexer *indexer, uint64_t offset, uint64_t size)
{
    const uint32_t magic = GP_BLOCK_MAGIC;
    GP_RESERVE(indexer->data, SEARCH_WINDOW);
    uint8_t *window = indexer->data.items;
    for (offset++; offset < size; offset += SEARCH_WINDOW - sizeof magic) {
        size_t count = gp_read_at(indexer->image->stream_file, window, SEARCH_WINDOW, offset);
        const uint8_t *found = memmem(window, count, &magic, sizeof magic);
        if (found)
            return offset + (uint64_t)(found - window);
    }
    return size;
}

/* Goes on after the last whole block that it found. */
static void index_stream(struct indexer *indexer)
{
    struct gp_image_state *image = indexer->image;
    if (image->stream_file < 0)
        image->stream_file = open(image->stream_path, O_RDONLY | O_CLOEXEC);
    uint64_t size = size_of(image->stream_file);
    for (uint64_t offset = indexer->offset; offset + sizeof(struct gp_block) <= size;) {
        struct gp_block block = {0};
        gp_read_at(image->stream_file, &block, sizeof block, offset);
        uint64_t end = offset + sizeof block + block.stored_size;
        bool is_sound = gp_block_is_sound(&block);
        if (is_sound)
            note_version(indexer, block.version);
        if (!is_sound || block.version > GP_FORMAT_VERSION || end > size) {
            offset = search_for_block(indexer, offset, size);
            continue;
        }
        if (block.number > indexer->next_number)
            image->damaged_parts += block.number - indexer->next_number;
        indexer->next_number = block.number + 1;
        add_piece(indexer, &block, GP_IN_STREAM, offset + sizeof block);
        indexer->offset = offset = end;
    }
}

/* In memory at first, since a full disk is one reason for a spool to be left. */
static void keep_salvaged(struct indexer *indexer)
{
    struct gp_reader *reader = indexer->reader;
    const struct gp_bytes *stored = &indexer->packer.stored;
    if (reader->salvaged.count < SALVAGE_MEMORY) {
        add_piece(indexer, &indexer->packer.header, GP_IN_MEMORY, reader->salvaged.count);
        gp_bytes_add(&reader->salvaged, stored->items, stored->count);
    } else {
        uint64_t offset = reader->more_salvaged.size;
        add_piece(indexer, &indexer->packer.header, GP_IN_SCRATCH, offset);
        gp_scratch_write(&reader->more_salvaged, stored->items, stored->count, offset);
    }
}

static void salvage_chunk(struct indexer *indexer, int file, uint32_t unit, bool is_sealed,
                          bool definitions)
{
    struct gp_chunk chunk, again;
    if (!gp_read_chunk_header(file, unit, &chunk)) {
        uint8_t state = 0; /* the collector may have freed it meanwhile */
        gp_read_at(file, &state, 1, offsetof(struct gp_spool, states) + unit);
        if (!definitions && gp_unit_starts_chunk(state) &&
            !gp_read_chunk_header(file, unit, &chunk))
            indexer->image->damaged_parts++;
        return;
    }
    if ((chunk.type == GP_CHUNK_DEFINITIONS) != definitions)
        return;
    if (!gp_read_chunk_data(file, unit, &chunk, 0, &indexer->data))
        indexer->image->damaged_parts++;
    if (!gp_read_chunk_header(file, unit, &again) || again.checksum != chunk.checksum)
        return; /* it went to the stream meanwhile */
    gp_pack_chunk(&indexer->packer, &indexer->translator, &chunk, indexer->data.items, is_sealed,
                  &(struct gp_progress){0});
    keep_salvaged(indexer);
}

static void salvage_spool(struct indexer *indexer, int file)
{
    struct gp_image_state *image = indexer->image;
    struct gp_spool *spool = gp_allocate(sizeof *spool);
    if (gp_read_at(file, spool, sizeof *spool, 0) != sizeof *spool ||
        spool->magic != GP_SPOOL_MAGIC) {
        free(spool);
        return;
    }
    if (!image->run->is_sound) /* else believe the run file, which has a checksum */
        note_version(indexer, spool->version);
    uint64_t seen_alive_ns = image->image.end_ns;
    memcpy(&image->image, &spool->image, sizeof image->image);
    if (image->image.ending == GP_IMAGE_NOT_ENDED)
        image->image.end_ns = seen_alive_ns;
    image->is_described = image->has_spool = true;
    indexer->expected_blocks = spool->stream_blocks;
    image->is_alive = gp_image_is_alive(spool, file);
    for (size_t i = 0; i < image->pieces.count; i++)
        if (image->pieces.items[i].type == GP_CHUNK_DEFINITIONS &&
            gp_load_payload(indexer->reader, image, &image->pieces.items[i], &indexer->data))
            gp_translator_learn(&indexer->translator, indexer->data.items, indexer->data.count);
    for (int definitions = 1; definitions >= 0; definitions--) {
        for (uint32_t unit = 0; unit < GP_MIN(spool->unit_count, GP_MAX_UNITS); unit++) {
            uint8_t state = spool->states[unit];
            if (gp_unit_starts_chunk(state))
                salvage_chunk(indexer, file, unit, state == GP_UNIT_SEALED, definitions);
        }
    }
    free(spool);
}

static int compare_chunks(const struct gp_piece *a, const struct gp_piece *b)
{
    if (a->type != b->type)
        return GP_COMPARE(a->type, b->type);
    if (a->writer != b->writer)
        return GP_COMPARE(a->writer, b->writer);
    return GP_COMPARE(a->sequence, b->sequence);
}

/* Within a chunk, the piece that says most comes first. */
static int by_chunk(const void *left, const void *right)
{
    const struct gp_piece *a = left, *b = right;
    if (compare_chunks(a, b))
        return compare_chunks(a, b);
    if (a->type == GP_CHUNK_DEFINITIONS)
        return GP_COMPARE(a->order, b->order);
    if (a->first_record != b->first_record)
        return GP_COMPARE(a->first_record, b->first_record);
    if (a->type != GP_CHUNK_FOREIGN && a->record_count != b->record_count)
        return GP_COMPARE(b->record_count, a->record_count);
    if ((a->flags ^ b->flags) & GP_BLOCK_LAST)
        return a->flags & GP_BLOCK_LAST ? -1 : 1;
    return GP_COMPARE(b->order, a->order);
}

static void drop_repeats(struct gp_image_state *image)
{
    struct gp_piece *pieces = image->pieces.items;
    if (!pieces)
        return;
    qsort(pieces, image->pieces.count, sizeof *pieces, by_chunk);
    size_t kept = 0;
    for (size_t i = 0; i < image->pieces.count; i++) {
        struct gp_piece piece = pieces[i];
        if (kept && piece.type != GP_CHUNK_DEFINITIONS &&
            !compare_chunks(&pieces[kept - 1], &piece)) {
            uint32_t covered = pieces[kept - 1].first_record + pieces[kept - 1].record_count;
            if (piece.type == GP_CHUNK_FOREIGN ||
                piece.first_record + piece.record_count <= covered)
                continue;
            piece.repeated = covered - GP_MIN(piece.first_record, covered);
        }
        if (piece.type == GP_CHUNK_FOREIGN && (piece.flags & GP_BLOCK_DAMAGED) && !image->is_alive)
            image->damaged_parts++;
        pieces[kept++] = piece;
    }
    image->pieces.count = kept;
}

static bool has_gaps(const struct gp_image_state *image)
{
    for (size_t i = 0; i < image->pieces.count; i++) {
        const struct gp_piece *piece = &image->pieces.items[i];
        bool follows = i && piece[-1].type == piece->type && piece[-1].writer == piece->writer;
        if (piece->type != GP_CHUNK_FOREIGN && piece->type != GP_CHUNK_DEFINITIONS &&
            piece->sequence > (follows ? piece[-1].sequence + 1 : 0))
            return true;
    }
    return false;
}

static bool has_losses(const struct gp_image_state *image)
{
    for (size_t i = 0; i < GP_LOSS_CAUSE_LIMIT; i++)
        if (image->image.losses[i].events || image->run->file.losses[i].events)
            return true;
    return false;
}

static int open_spool(const struct gp_run_state *run, const char *folder, uint32_t number)
{
    char *path = gp_format("%s/%s/%" PRIu32 GP_SPOOL_SUFFIX, run->path, folder, number);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    return file;
}

struct gp_image_state *gp_index_image(struct gp_reader *reader, struct gp_run_state *run,
                                      uint32_t number)
{
    struct gp_image_state *image = GP_NEW(reader, struct gp_image_state);
    image->run = run;
    image->stream_file = -1;
    image->stream_path = gp_format("%s/%" PRIu32 GP_STREAM_SUFFIX, run->path, number);
    /* The spool first: it is removed only once the stream is complete. */
    int spool_file = open_spool(run, ".", number);
    if (spool_file < 0)
        spool_file = open_spool(run, GP_SPOOL_LINK, number);
    struct indexer indexer = {.reader = reader, .image = image};
    index_stream(&indexer);
    if (spool_file >= 0 && !image->is_closed) {
        reader->catalog.bytes += size_of(spool_file);
        salvage_spool(&indexer, spool_file);
        index_stream(&indexer);
        if (indexer.expected_blocks > indexer.next_number)
            image->damaged_parts += indexer.expected_blocks - indexer.next_number;
    }
    drop_repeats(image);
    if (!image->damaged_parts && !image->is_alive && has_gaps(image) && !has_losses(image))
        image->damaged_parts++;
    free(indexer.data.items);
    gp_packer_free(&indexer.packer);
    gp_translator_free(&indexer.translator);
    if (spool_file >= 0)
        close(spool_file);
    if (image->stream_file < 0 && !image->has_spool) {
        free(image->stream_path);
        return NULL;
    }
    gp_load_definitions(reader, image);
    if (image->stream_file >= 0) {
        reader->catalog.bytes += size_of(image->stream_file);
        close(image->stream_file);
        image->stream_file = -1;
    }
    return image;
}
