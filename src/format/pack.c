#include "format/pack.h"

#include <errno.h>
#include <zstd.h>

#include "format/records.h"
#include "support/file.h"
#include "support/message.h"

#define COMPRESSION_LEVEL 1

#define FIRST_SLOT_COUNT 1024

/* The first of a block matches no record. */
struct gp_known_template {
    uint64_t head;
    struct gp_known_template *successor; /* what followed it last time, and so is tried first */
    const uint8_t *record;               /* the first that had it */
    uint64_t blob_mask;                  /* of a record's last word, whose padding holds anything */
    uint32_t size;
    uint32_t number;
    uint32_t hash;
    uint16_t blob_offset;
    bool is_carried;
};

static void compress(struct gp_packer *packer, const ZSTD_inBuffer *parts, size_t count)
{
    if (!packer->compressor) {
        packer->compressor = ZSTD_createCCtx();
        if (!packer->compressor)
            gp_fatal("out of memory");
        ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].size;
    ZSTD_CCtx_setPledgedSrcSize(packer->compressor, size);
    GP_RESERVE(packer->stored, ZSTD_compressBound(size) + 64 * count);
    ZSTD_outBuffer output = {packer->stored.items, packer->stored.capacity, 0};
    for (size_t i = 0; i < count; i++) {
        /* A flush gives each column an entropy code of its own. */
        ZSTD_inBuffer input = parts[i];
        size_t left = ZSTD_compressStream2(packer->compressor, &output, &input,
                                           i + 1 < count ? ZSTD_e_flush : ZSTD_e_end);
        if (left)
            gp_fatal("cannot compress: %s", ZSTD_getErrorName(left));
    }
    packer->header.payload_size = (uint32_t)size;
    packer->header.stored_size = (uint32_t)(packer->stored.count = output.pos);
}

static inline uint64_t word_at(const uint8_t *record, size_t offset)
{
    uint64_t word;
    memcpy(&word, record + offset, sizeof word);
    return word;
}

/* `room` is what is left of the data from `record` on. */
static inline bool is_template(const struct gp_known_template *known, const uint8_t *record,
                               size_t room)
{
    if (word_at(record, 0) != known->head || known->size > room)
        return false;
    size_t last = known->size - sizeof(uint64_t);
    for (size_t i = known->blob_offset; i < last; i += sizeof(uint64_t))
        if (word_at(record, i) != word_at(known->record, i))
            return false;
    return !((word_at(record, last) ^ word_at(known->record, last)) & known->blob_mask);
}

static void index_templates(struct gp_packer *packer, size_t slot_count)
{
    GP_RESERVE(packer->slots, slot_count);
    uint32_t *slots = memset(packer->slots.items, 0, slot_count * sizeof *slots);
    packer->slots.count = slot_count;
    for (uint32_t number = 1; number < packer->templates.count; number++) {
        size_t slot = packer->templates.items[number].hash;
        while (slots[slot & (slot_count - 1)])
            slot++;
        slots[slot & (slot_count - 1)] = number;
    }
}

/* Adds one if there is none. NULL if that is no whole record. */
__attribute__((noinline)) static struct gp_known_template *
find_template(struct gp_packer *packer, const uint8_t *record, size_t room)
{
    struct gp_record_head head = ((const struct gp_record *)record)->head;
    if (!head.kind || head.kind >= GP_RECORD_KIND_COUNT ||
        gp_record_size(head.kind, head.blob_size) > room)
        return NULL;
    size_t blob_offset = gp_record_size(head.kind, 0), padded = gp_align8(head.blob_size);
    size_t last = blob_offset + padded - sizeof(uint64_t);
    uint64_t blob_mask = padded ? UINT64_MAX >> 8 * (padded - head.blob_size) : 0;
    uint64_t hash = gp_mix(0, word_at(record, 0));
    for (size_t i = blob_offset; i < last; i += sizeof hash)
        hash = gp_mix(hash, word_at(record, i));
    hash = gp_mix(hash, word_at(record, last) & blob_mask);

    struct gp_known_template *all = packer->templates.items;
    size_t mask = packer->slots.count - 1, slot = hash & mask;
    for (uint32_t number; (number = packer->slots.items[slot]); slot = (slot + 1) & mask)
        if (all[number].hash == (uint32_t)hash && is_template(&all[number], record, room))
            return &all[number];

    uint32_t number = packer->slots.items[slot] = (uint32_t)packer->templates.count++;
    all[number] = (struct gp_known_template){.head = word_at(record, 0),
                                             .successor = all,
                                             .record = record,
                                             .blob_mask = blob_mask,
                                             .size = (uint32_t)(blob_offset + padded),
                                             .number = number,
                                             .hash = (uint32_t)hash,
                                             .blob_offset = (uint16_t)blob_offset,
                                             .is_carried = head.flags & GP_FLAG_CARRIED};
    if (2 * packer->templates.count > packer->slots.count)
        index_templates(packer, 4 * packer->slots.count);
    struct gp_bytes *column = &packer->columns[GP_COLUMN_TEMPLATES];
    memcpy(mempcpy(column->items + column->count, &head, sizeof head), record + blob_offset,
           head.blob_size);
    column->count += sizeof head + head.blob_size;
    return &all[number];
}

static void prepare_columns(struct gp_packer *packer, size_t size)
{
    GP_RESERVE(packer->templates,
               size / sizeof(struct gp_record) + 1); /* so that they never move */
    packer->templates.items[0] =
        (struct gp_known_template){.successor = packer->templates.items, .size = UINT32_MAX};
    packer->templates.count = 1;
    index_templates(packer, FIRST_SLOT_COUNT);
    for (size_t i = 0; i < GP_COLUMN_COUNT; i++) {
        GP_RESERVE(packer->columns[i], size + 1); /* no part of a record outgrows the whole */
        packer->columns[i].count = 0;
    }
}

static void compress_columns(struct gp_packer *packer, uint8_t *const *ends)
{
    uint32_t sizes[GP_COLUMN_COUNT];
    ZSTD_inBuffer parts[1 + GP_COLUMN_COUNT] = {{sizes, sizeof sizes, 0}};
    for (size_t i = 0; i < GP_COLUMN_COUNT; i++) {
        sizes[i] = (uint32_t)(ends[i] - packer->columns[i].items);
        parts[1 + i] = (ZSTD_inBuffer){packer->columns[i].items, sizes[i], 0};
    }
    compress(packer, parts, GP_COUNT_OF(parts));
}

static inline uint8_t *write_mostly_small(uint8_t *next, uint32_t value)
{
    if (GP_UNLIKELY(value >= 128))
        return gp_write_varint(next, value);
    *next = (uint8_t)value;
    return next + 1;
}

static void pack_records(struct gp_packer *packer, const uint8_t *data, size_t size)
{
    prepare_columns(packer, size);
    struct gp_bytes *columns = packer->columns;
    uint8_t *choices = columns[GP_COLUMN_CHOICES].items, *times = columns[GP_COLUMN_TIMES].items;
    uint8_t *ids = columns[GP_COLUMN_IDS].items, *durations = columns[GP_COLUMN_DURATIONS].items;
    struct gp_known_template *last = packer->templates.items;
    uint64_t time = 0, id = 0, first_time = UINT64_MAX, last_time = 0;
    uint32_t records = 0;
    /* The next record's place comes from the template, so the processor need not wait for this. */
    for (; size >= sizeof(struct gp_record); data += last->size, size -= last->size, records++) {
        const struct gp_record *record = (const void *)data;
        struct gp_known_template *known = last->successor;
        uint32_t choice = known->number;
        if (GP_UNLIKELY(!is_template(known, data, size))) {
            size_t count = packer->templates.count;
            if (!(known = find_template(packer, data, size)))
                break;
            last->successor = known;
            choice = known->number < count ? known->number : 0;
        }
        last = known;
        choices = write_mostly_small(choices, choice);
        uint64_t change = record->time - time;
        time += change;
        times = gp_write_varint(times, gp_zigzag(change));
        if (time && !known->is_carried) {
            first_time = GP_MIN(first_time, time);
            last_time = GP_MAX(last_time, time);
        }
        if (known->blob_offset > offsetof(struct gp_record, fields[0])) {
            uint64_t field = record->fields[0];
            ids = gp_write_varint(ids, field ? 1 + gp_zigzag(field - id) : 0);
            id = field ? field : id;
            if (known->blob_offset > offsetof(struct gp_record, fields[1]))
                durations = gp_write_varint(durations, record->fields[1]);
        }
    }
    if (size)
        packer->header.flags |= GP_BLOCK_DAMAGED;
    packer->header.record_count = records;
    packer->header.first_time = GP_MIN(first_time, last_time);
    packer->header.last_time = last_time;
    const struct gp_bytes *templates = &columns[GP_COLUMN_TEMPLATES];
    compress_columns(packer, (uint8_t *const[]){templates->items + templates->count, choices, times,
                                                ids, durations});
}

static void pack_foreign(struct gp_packer *packer, const struct gp_translator *translator,
                         const struct gp_chunk *chunk, const uint8_t *data)
{
    size_t size = chunk->used ? chunk->used : gp_chunk_capacity(chunk->units);
    packer->translated.count = 0;
    if (!gp_translate(translator, chunk->writer, data, size, &packer->translated))
        packer->header.flags |= GP_BLOCK_DAMAGED;
    pack_records(packer, packer->translated.items, packer->translated.count);
}

void gp_pack_chunk(struct gp_packer *packer, struct gp_translator *translator,
                   const struct gp_chunk *chunk, const uint8_t *data, bool is_last,
                   struct gp_progress *progress)
{
    packer->header = (struct gp_block){.type = (uint8_t)chunk->type,
                                       .flags = is_last ? GP_BLOCK_LAST : 0,
                                       .writer = chunk->writer,
                                       .sequence = chunk->sequence,
                                       .first_record = progress->records,
                                       .clocks = chunk->opened};
    if (chunk->type == GP_CHUNK_FOREIGN) {
        pack_foreign(packer, translator, chunk, data);
        return;
    }
    size_t size = chunk->used - GP_MIN(progress->bytes, chunk->used);
    if (chunk->type == GP_CHUNK_DEFINITIONS) {
        gp_translator_learn(translator, data + progress->bytes, size);
        compress(packer, &(ZSTD_inBuffer){data + progress->bytes, size, 0}, 1);
    } else {
        pack_records(packer, data + progress->bytes, size);
    }
    progress->bytes += (uint32_t)size;
    progress->records += packer->header.record_count;
}

void gp_pack_records(struct gp_packer *packer, struct gp_block header,
                     const struct gp_bytes *records)
{
    packer->header = header;
    pack_records(packer, records->items, records->count);
}

void gp_pack_bytes(struct gp_packer *packer, struct gp_block header, const void *data, size_t size)
{
    packer->header = header;
    compress(packer, &(ZSTD_inBuffer){data, size, 0}, 1);
}

void gp_pack_image(struct gp_packer *packer, const struct gp_image *image, bool is_last)
{
    gp_pack_bytes(packer,
                  (struct gp_block){.type = GP_BLOCK_IMAGE, .flags = is_last ? GP_BLOCK_LAST : 0},
                  image, sizeof *image);
}

bool gp_append_block(struct gp_packer *packer, int file, uint64_t *end, uint32_t number)
{
    struct gp_block *header = &packer->header;
    header->magic = GP_BLOCK_MAGIC;
    header->version = GP_FORMAT_VERSION;
    header->number = number;
    header->checksum = GP_CHECKSUM(header);
    if (!gp_write_at(file, header, sizeof *header, *end) ||
        !gp_write_at(file, packer->stored.items, packer->stored.count, *end + sizeof *header)) {
        int cause = errno;
        /* Part of a block would read as damage, although its chunk is still in the spool. */
        if (!ftruncate(file, (off_t)*end))
            errno = cause;
        return false;
    }
    *end += sizeof *header + packer->stored.count;
    return true;
}

void gp_packer_free(struct gp_packer *packer)
{
    for (size_t i = 0; i < GP_COLUMN_COUNT; i++)
        free(packer->columns[i].items);
    free(packer->stored.items);
    free(packer->translated.items);
    free(packer->slots.items);
    free(packer->templates.items);
    ZSTD_freeCCtx(packer->compressor);
}
