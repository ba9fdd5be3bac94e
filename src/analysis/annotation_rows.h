/* One kernel's source lines and instructions with their samples, and which are worth showing. */
#ifndef GP_ANALYSIS_ANNOTATION_ROWS_H
#define GP_ANALYSIS_ANNOTATION_ROWS_H

#include "analysis/summary.h"

/* A source line or an instruction. */
struct gp_code_row {
    struct gp_heat heat;
    const struct gp_location *location;
    uint64_t inlined; /* samples of the code that was inlined into a line */
    bool is_shown;
};

struct gp_code_rows {
    struct gp_code_row *items;
    size_t count;
    size_t capacity;
};

/* A source file, or a function: the kernel's own, or one that it calls. */
struct gp_code_part {
    const struct gp_location *location;
    struct gp_name name;
    uint64_t samples;
    struct gp_code_rows rows; /* a file's are by line number, and 0 is the compiler's own code */
    bool is_shown;
    bool has_text; /* of a file */
};

struct gp_code_parts {
    struct gp_code_part *items; /* the hottest first */
    size_t count;
    size_t capacity;
};

struct gp_annotation {
    struct gp_reader *reader;
    const struct gp_hot_kernel *kernel;
    size_t top;
    struct gp_code_parts files, functions;
    uint64_t cold_samples; /* in functions without a hot instruction */
    uint64_t without_lines, without_code;
    const char *why_no_lines, *why_no_assembly; /* or "" */
    struct gp_arena arena;
};

/* Shows the `top` hottest lines and instructions, or with 0 all that matter. */
struct gp_annotation gp_annotate(const struct gp_summary *summary,
                                 const struct gp_hot_kernel *kernel, size_t top);
void gp_annotation_free(struct gp_annotation *annotation);

/* Printable, and empty if it is not known. The caller frees it. */
char *gp_annotated_line(struct gp_reader *reader, const struct gp_code_part *file, size_t line);

/* Steps over the rows from `*next` on that are not shown, and returns their samples. */
uint64_t gp_fold_rows(const struct gp_code_rows *rows, size_t *next);

#endif
