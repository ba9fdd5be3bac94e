/* The stream: the append-only file into which the collector packs one image's chunks. */
#ifndef GP_FORMAT_STREAM_H
#define GP_FORMAT_STREAM_H

#include "format/spool.h"
#include "support/macros.h"

#define GP_STREAM_SUFFIX ".stream"
#define GP_BLOCK_MAGIC UINT32_C(0x4b4c4289) /* "\x89BLK" */
#define GP_MAX_PAYLOAD ((size_t)32 << 20)
#define GP_MAX_RECORDS (GP_MAX_CHUNK_UNITS * GP_UNIT_SIZE / 16) /* as in the largest chunk */

/* Other blocks have the type of their chunk. */
#define GP_BLOCK_IMAGE 128
#define GP_BLOCK_SEGMENT 129 /* a header alone: the latest ticks and ns of all events before it */
#define GP_BLOCK_ACCOUNT 130 /* see ring.h */

enum gp_block_flag {
    GP_BLOCK_LAST = 1,    /* no more of this chunk will come; of an image: the stream ends here */
    GP_BLOCK_DAMAGED = 2, /* the chunk went on with bytes that are no records */
    GP_BLOCK_CARRIED = 4  /* what is still open of all records before its place in the lane */
};

/* Then one zstd frame, with its own checksum. A block holds a chunk, or a piece of an open one. */
struct gp_block {
    uint32_t magic;
    uint16_t version;
    uint8_t type;
    uint8_t flags;
    uint32_t number; /* counts the blocks of the stream */
    uint32_t stored_size;
    uint32_t payload_size;
    uint32_t writer;
    uint64_t sequence;
    uint32_t first_record; /* within the chunk */
    uint32_t record_count;
    uint64_t first_time;
    uint64_t last_time;
    struct gp_clock_pair clocks;
    uint64_t checksum;
};

/* The payload of records is the sizes of these columns, as u32, then the columns. */
enum gp_column {
    GP_COLUMN_TEMPLATES, /* each distinct head and blob, at its first use */
    GP_COLUMN_CHOICES,   /* 0 for a new template, else its number from 1 */
    GP_COLUMN_TIMES,     /* the change from the record before */
    GP_COLUMN_IDS,       /* first fields: 0 for 0, else 1 + the change from the last other one */
    GP_COLUMN_DURATIONS, /* second fields */
    GP_COLUMN_COUNT
};

#define GP_MAX_VARINT 10

static inline uint64_t gp_zigzag(uint64_t change)
{
    return change << 1 ^ (0 - (change >> 63));
}

static inline uint64_t gp_unzigzag(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}

/* May write one byte past the end. */
static inline uint8_t *gp_write_varint(uint8_t *next, uint64_t value)
{
    for (; value >= 128 * 128; value >>= 7)
        *next++ = (uint8_t)(value | 128);
    /* No branch, since times waver between one byte and two. */
    unsigned is_long = value >= 128;
    next[0] = (uint8_t)(value | is_long << 7);
    next[1] = (uint8_t)(value >> 7);
    return next + 1 + is_long;
}

/* Reads at most GP_MAX_VARINT bytes. */
static inline uint64_t gp_read_varint(const uint8_t **next)
{
    const uint8_t *byte = *next;
    uint64_t word;
    memcpy(&word, byte, sizeof word);
    uint64_t ends = ~word & UINT64_C(0x8080808080808080);
    if (GP_LIKELY(ends != 0)) { /* up to eight bytes, again with no branch on how many */
        *next += (unsigned)__builtin_ctzll(ends) / 8 + 1;
        word &= (ends ^ (ends - 1)) & UINT64_C(0x7f7f7f7f7f7f7f7f);
        word -= (word & UINT64_C(0x7f007f007f007f00)) >> 1;
        word -= 3 * ((word & UINT64_C(0x3fff00003fff0000)) >> 2);
        return (uint32_t)word | word >> 32 << 28;
    }
    uint64_t value = *byte & 127;
    for (unsigned shift = 7; *byte++ >= 128 && shift < 64; shift += 7)
        value |= (uint64_t)(*byte & 127) << shift;
    *next = byte;
    return value;
}

/* The same, but faster for one byte or two. */
static inline uint64_t gp_read_short_varint(const uint8_t **next)
{
    uint64_t low = (*next)[0], is_long = low >> 7, high = (*next)[1] & (0 - is_long);
    if (GP_UNLIKELY(high >= 128))
        return gp_read_varint(next);
    *next += 1 + is_long;
    return (low & 127) | high << 7;
}

static inline bool gp_block_is_sound(const struct gp_block *block)
{
    return block->magic == GP_BLOCK_MAGIC && block->checksum == GP_CHECKSUM(block) &&
           block->stored_size <= GP_MAX_PAYLOAD && block->payload_size <= GP_MAX_PAYLOAD &&
           block->record_count <= block->payload_size && block->record_count <= GP_MAX_RECORDS;
}

_Static_assert(sizeof(struct gp_block) == 80, "part of the file format");

#endif
