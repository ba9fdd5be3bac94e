/* What index.c, which finds the blocks of an image, shares with segments.c, which does so for a
 * ring. */
#ifndef GP_READER_INDEX_H
#define GP_READER_INDEX_H

#include "reader/unpack.h"

/* Of a piece in a segment: the bits of its offset above these are the segment's place. */
#define GP_SEGMENT_OFFSET_BITS 48

struct gp_block_walk {
    int file;
    uint64_t size;
    uint64_t offset; /* after the last whole block */
    bool has_skipped;
    struct gp_block block;
};

/* To the next sound and whole block, whose stored bytes then end at `offset`. */
bool gp_next_block(struct gp_reader *reader, struct gp_block_walk *walk);

uint64_t gp_size_of_file(int file);

/* Of an image or an account, it leaves the payload in `data`. */
void gp_add_piece(struct gp_reader *reader, struct gp_image_state *image,
                  const struct gp_block *block, enum gp_place place, uint64_t offset,
                  struct gp_bytes *data);

/* For a block whose file may not last. Returns its offset. */
uint64_t gp_keep_stored(struct gp_reader *reader, const struct gp_bytes *stored,
                        enum gp_place *place);

/* Adds the definitions and the account that its stream has got since it was indexed. */
void gp_catch_up(struct gp_reader *reader, struct gp_image_state *image);

void gp_settle_pieces(struct gp_image_state *image);

#endif
