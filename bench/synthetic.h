/* Writes a recording of one process straight from records, whose times are ns after its start. */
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

void begin_recording(const char *path);
void add_definition(enum gp_definition_type type, uint64_t key, const void *body, size_t size);
void add_record(struct lane *lane, struct gp_record_head head, uint64_t ns, const uint64_t *fields,
                const void *blob);
void flush_lane(struct lane *lane);
void end_recording(uint64_t ns);

#endif
