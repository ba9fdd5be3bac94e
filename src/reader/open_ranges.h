/* What a thread has begun, and the reader has not yet made a row of. */
#ifndef GP_READER_OPEN_RANGES_H
#define GP_READER_OPEN_RANGES_H

#include "reader/reader.h"

typedef void gp_open_range_visitor(void *context, struct gp_name name, uint64_t begin_ns,
                                   uint32_t depth);

/* Its pushed ranges, the innermost first. Once the row of some work has come, a range that began
 * before its launch is either among these, or has had its own row. */
void gp_visit_open_ranges(const struct gp_reader *reader, const struct gp_thread *thread,
                          gp_open_range_visitor *visit, void *context);

#endif
