#include "format/pack.h"

#include <errno.h>
#include <zstd.h>

#include "format/records.h"
#include "support/file.h"
#include "support/message.h"

#define COMPRESSION_LEVEL 1

#define FIRST_SLOT_COUNT 1024

/* Number 0 matches no record. */
struct gp_known_template {
    uint64_t head;
    const uint8_t *blob;
    uint32_t hash;
    uint32_t successor; /* what followed it last time, and so is tried first */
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

/* The blob's padding is readable, but holds anything. */
static inline uint64_t blob_word(const uint8_t *blob, size_t offset, size_t size)
{
    uint64_t word;
    memcpy(&word, blob + offset, sizeof word);
    return size - offset >= sizeof word ? word : word << (64 - 8 * (size - offset));
}

static inline bool is_template(const struct gp_known_template *known, uint64_t head,
                               const uint8_t *blob, size_t size)
{
    if (known->head != head)
        return false;
    for (size_t i = 0; i < size; i += sizeof head)
        if (blob_word(known->blob, i, size) != blob_word(blob, i, size))
            return false;
    return true;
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

/* Returns its number, or 0 after adding it. */
__attribute__((noinline)) static uint32_t find_template(struct gp_packer *packer, uint64_t head,
                                                        const uint8_t *blob, size_t size)
{
    uint64_t hash = gp_mix(0, head);
    for (size_t i = 0; i < size; i += sizeof hash)
        hash = gp_mix(hash, blob_word(blob, i, size));
    size_t mask = packer->slots.count - 1, slot = hash & mask;
    for (uint32_t number; (number = packer->slots.items[slot]); slot = (slot + 1) & mask)
        if (is_template(&packer->templates.items[number], head, blob, size))
            return number;
    packer->slots.items[slot] = (uint32_t)packer->templates.count;
    *GP_APPEND(packer->templates) = (struct gp_known_template){head, blob, (uint32_t)hash, 0};
    if (2 * packer->templates.count > packer->slots.count)
        index_templates(packer, 4 * packer->slots.count);
    struct gp_bytes *column = &packer->columns[GP_COLUMN_TEMPLATES];
    memcpy(mempcpy(column->items + column->count, &head, sizeof head), blob, size);
    column->count += sizeof head + size;
    return 0;
}

static void prepare_columns(struct gp_packer *packer, size_t size)
{
    packer->templates.count = 0;
    *GP_APPEND(packer->templates) = (struct gp_known_template){0};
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

static void pack_records(struct gp_packer *packer, const uint8_t *data, size_t size)
{
    prepare_columns(packer, size);
    struct gp_bytes *columns = packer->columns;
    uint8_t *choices = columns[GP_COLUMN_CHOICES].items, *times = columns[GP_COLUMN_TIMES].items;
    uint8_t *ids = columns[GP_COLUMN_IDS].items, *durations = columns[GP_COLUMN_DURATIONS].items;
    struct gp_known_template *known = packer->templates.items;
    uint64_t time = 0, id = 0, first_time = UINT64_MAX, last_time = 0;
    uint32_t last = 0, records = 0;
    for (; size >= sizeof(struct gp_record); records++) {
        const struct gp_record *record = (const void *)data;
        union {
            struct gp_record_head head;
            uint64_t word;
        } copy = {record->head};
        unsigned kind = copy.head.kind;
        size_t blob_size = copy.head.blob_size;
        if (!kind || kind >= GP_RECORD_KIND_COUNT || gp_record_size(kind, blob_size) > size)
            break;
        unsigned fields = gp_record_field_count(kind);
        const uint8_t *blob = (const uint8_t *)&record->fields[fields];
        uint32_t choice = known[last].successor, number = choice;
        if (!is_template(&known[choice], copy.word, blob, blob_size)) {
            choice = find_template(packer, copy.word, blob, blob_size);
            known = packer->templates.items;
            known[last].successor = number =
                choice ? choice : (uint32_t)packer->templates.count - 1;
        }
        last = number;
        choices = gp_write_varint(choices, choice);
        uint64_t change = record->time - time;
        time += change;
        times = gp_write_varint(times, gp_zigzag(change));
        if (time && !(copy.head.flags & GP_FLAG_CARRIED)) {
            first_time = GP_MIN(first_time, time);
            last_time = GP_MAX(last_time, time);
        }
        if (fields > 0) {
            uint64_t field = record->fields[0];
            ids = gp_write_varint(ids, field ? 1 + gp_zigzag(field - id) : 0);
            id = field ? field : id;
        }
        if (fields > 1)
            durations = gp_write_varint(durations, record->fields[1]);
        const uint8_t *next = blob + gp_align8(blob_size);
        size -= (size_t)(next - data);
        data = next;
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
