/* Filters and renaming. They act inside the reader, so every report and format has them. */
#ifndef GP_READER_SELECTION_H
#define GP_READER_SELECTION_H

#include "format/counting.h"
#include "reader/occurrences.h"
#include "support/memory.h"

struct gp_intervals {
    struct gp_interval *items;
    size_t count;
    size_t capacity;
};

enum gp_kernel_naming {
    GP_NAMES_FULL,   /* demangled */
    GP_NAMES_BASE,   /* without type, scope, template arguments and parameters */
    GP_NAMES_MANGLED /* the symbol */
};

/* Any further condition; a missing function keeps all. */
struct gp_row_filter {
    void *context;
    bool (*keeps_call)(void *context, const struct gp_call_row *row);
    bool (*keeps_range)(void *context, const struct gp_range_row *row);
    bool (*keeps_work)(void *context, const struct gp_work_row *row);
    bool hides_launches; /* keeps_call may drop the call of work that is kept */
};

/* Start it zeroed: an empty list lets everything through. A row must pass every list that is about
 * its kind, and one entry of a list is enough. Kernels are matched before they are renamed. */
struct gp_selection {
    struct gp_intervals ranks;
    struct gp_chosen_ranges *ranges;         /* of gp_choose_range */
    GP_ARRAY(const char *) kernels;          /* parts of the full name or of the symbol */
    GP_ARRAY(const char *) excluded_kernels; /* likewise */
    struct gp_intervals dispatches;          /* of kernels */
    struct gp_intervals devices;             /* of all device work; the program's own numbers */
    GP_ARRAY(const char *) calls;            /* whole names */
    struct gp_row_filter filter;
    enum gp_kernel_naming naming;
    bool names_kernels_by_range;      /* after the innermost one at their launch, if there is one */
    const char *align_on;             /* the name of a range, or NULL */
    const struct gp_visitor *watcher; /* if any, also gets what passes, but kernels' samples */
};

/* Keeps those ranges, what began in their processes meanwhile, and the work that this launched. */
void gp_choose_range(struct gp_selection *selection, struct gp_range_choice choice);

/* Right after opening. `selection` must last as long as the reader. The catalog still counts all
 * events of the chosen ranks. Ranks or ranges that are not there end the command. To find the
 * ranges takes a pass over the recording, once for each selection. */
void gp_reader_select(struct gp_reader *reader, const struct gp_selection *selection);

/* A part of a recording may lack them, so they are checked for the whole, with the bits of all its
 * parts. */
uint64_t gp_found_chosen_ranges(const struct gp_reader *part);
void gp_check_selection(struct gp_reader *whole, const struct gp_selection *selection,
                        uint64_t found_ranges);

/* Whether work may be shown without its call, so that an arrow would have no source. */
bool gp_hides_launches(const struct gp_reader *reader);

/* For those who need to see the rows that are left out. */
bool gp_selects_work(const struct gp_selection *selection, const struct gp_work_row *row);
bool gp_selects_call(const struct gp_selection *selection, const struct gp_call_row *row);

/* The name that `selection` gives to a kernel. */
struct gp_name gp_selected_name(struct gp_reader *reader, const struct gp_selection *selection,
                                const struct gp_work_row *row);

/* Between two recordings, once the first one's reader is closed. */
void gp_selection_rewind(struct gp_selection *selection);

void gp_selection_free(struct gp_selection *selection);

#endif
