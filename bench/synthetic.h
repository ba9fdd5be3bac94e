/* Writes a recording straight from records, whose times are ns after the start of their process. */
#ifndef GP_BENCH_SYNTHETIC_H
#define GP_BENCH_SYNTHETIC_H

#include "format/records.h"
#include "format/spool.h"
#include "support/memory.h"

/* Set `type` and `writer`, and zero the rest. */
struct lane {
    struct gp_bytes data;
    uint32_t type;
    uint32_t writer;
    uint64_t sequence;
};

/* Each process has a run of its own. Outside a job, `rank_count` is 0. */
struct role {
    int32_t rank;
    int32_t rank_count;
    int32_t host;
};

/* All blocks of a process so far, for another to repeat. */
struct blocks {
    struct gp_bytes bytes;
    uint32_t count;
};

void begin_recording(const char *path);
void begin_process(struct role role);
struct blocks copy_blocks(void);
void repeat_blocks(const struct blocks *copied); /* before all else */
void add_definition(enum gp_definition_type type, uint64_t key, const void *body, size_t size);
void add_record(struct lane *lane, struct gp_record_head head, uint64_t ns, const uint64_t *fields,
                const void *blob);
void flush_lane(struct lane *lane);
void end_process(uint64_t ns);

#endif
