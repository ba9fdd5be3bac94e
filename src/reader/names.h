/* All text of a recording that has an id, and the tree of ranges that is made of it. */
#ifndef GP_READER_NAMES_H
#define GP_READER_NAMES_H

#include "reader/reader.h"
#include "support/memory.h"
#include "support/table.h"

#define GP_NO_NAME ((struct gp_name){"", 0, 0})

struct gp_kernel_names {
    struct gp_name demangled;
    struct gp_name shortened;
};

struct gp_names {
    GP_ARRAY(struct gp_name) by_id;
    struct gp_table ids; /* by hash */
    struct gp_arena text;
    size_t marker_count;
    size_t marker_bytes;
    GP_ARRAY(struct gp_kernel_names) kernels; /* by the symbol's id */
    GP_ARRAY(struct gp_range_path) paths;
    struct gp_table path_numbers;
    struct gp_names *demangler; /* if set, it does that work, once for several readers */
};

void gp_names_init(struct gp_names *names);
void gp_names_free(struct gp_names *names);

/* The text ends at a NUL or after `size` bytes. */
struct gp_name gp_intern(struct gp_names *names, const char *text, size_t size);

/* Past the limits for markers, the result has id 0 and points into `text`, with no NUL after it. */
struct gp_name gp_intern_marker(struct gp_names *names, const char *text, size_t size);

bool gp_has_marker_ids(const struct gp_names *names); /* left to give */

/* Never adds a name: text that has no id comes back like a marker's past the limits. */
struct gp_name gp_known_name(struct gp_names *names, const char *text, size_t size);

struct gp_kernel_names gp_kernel_names(struct gp_names *names, struct gp_name symbol);

/* The child of that name; `parent` itself once the tree is full. */
uint32_t gp_extend_path(struct gp_names *names, uint32_t parent, uint32_t name_id);

#endif
