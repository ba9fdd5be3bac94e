/* Turns chunks into blocks: for the collector, and for the reader when a spool was left behind. */
#ifndef GP_FORMAT_PACK_H
#define GP_FORMAT_PACK_H

#include "format/foreign.h"
#include "format/stream.h"

/* Start it zeroed. Each call leaves a block in `header` and `stored`. */
struct gp_packer {
    struct gp_block header;
    struct gp_bytes stored;
    struct gp_bytes columns[GP_COLUMN_COUNT];
    struct gp_bytes translated;
    GP_ARRAY(struct gp_known_template) templates;
    GP_ARRAY(uint32_t) slots; /* their numbers, by hash */
    struct ZSTD_CCtx_s *compressor;
};

/* How much of a chunk is packed. A foreign chunk changes in place, so it is always packed whole. */
struct gp_progress {
    uint32_t bytes;
    uint32_t records;
};

/* Packs what follows `progress`, and advances that. `chunk` is a sound copy of the header, since
 * the program can overwrite the real one. */
void gp_pack_chunk(struct gp_packer *packer, struct gp_translator *translator,
                   const struct gp_chunk *chunk, const uint8_t *data, bool is_last,
                   struct gp_progress *progress);

/* These two take a header that has all but the sizes, counts and times. */
void gp_pack_records(struct gp_packer *packer, struct gp_block header,
                     const struct gp_bytes *records);
void gp_pack_bytes(struct gp_packer *packer, struct gp_block header, const void *data, size_t size);

void gp_pack_image(struct gp_packer *packer, const struct gp_image *image, bool is_last);

/* Writes the block at `*end` of a file, and advances that. False, with errno, if it could not. */
bool gp_append_block(struct gp_packer *packer, int file, uint64_t *end, uint32_t number);

void gp_packer_free(struct gp_packer *packer);

#endif
