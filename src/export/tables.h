/* A recording as tables of typed cells, for every tabular format. docs/export.md lists them. */
#ifndef GP_EXPORT_TABLES_H
#define GP_EXPORT_TABLES_H

#include "export/window.h"

#define GP_TABLES(X) \
    X(kernels)       \
    X(copies)        \
    X(commands)      \
    X(calls)         \
    X(ranges)        \
    X(counters)      \
    X(samples)       \
    X(host_samples)  \
    X(devices)       \
    X(code_objects)  \
    X(processes)     \
    X(threads)       \
    X(losses)        \
    X(properties)    \
    X(readings)      \
    X(stacks)        \
    X(windows)

enum gp_table_id {
#define X(table) GP_TABLE_##table,
    GP_TABLES(X)
#undef X
    GP_TABLE_COUNT
};

enum gp_column_type {
    GP_COLUMN_UNSIGNED,
    GP_COLUMN_SIGNED,
    GP_COLUMN_REAL,
    GP_COLUMN_TEXT
};

static inline const char *gp_sql_type(enum gp_column_type type)
{
    return type == GP_COLUMN_TEXT ? "TEXT" : type == GP_COLUMN_REAL ? "REAL" : "INTEGER";
}

struct gp_column {
    const char *name;
    enum gp_column_type type;
};

struct gp_schema {
    const char *name;
    const struct gp_column *columns;
    size_t column_count;
};

#define GP_COLUMN_LIMIT 63 /* of these tables, so that a set of columns is one word */

extern const struct gp_schema gp_schemas[GP_TABLE_COUNT];

/* The type of its column says which member holds the value. */
struct gp_cell {
    bool known;
    uint32_t text_size;
    union {
        uint64_t unsigned_value;
        int64_t signed_value;
        double real_value;
        const char *text; /* any bytes but NUL */
    };
};

/* `cells` has one for each column, and lasts only during the call. */
typedef void gp_row_taker(void *context, enum gp_table_id table, const struct gp_cell *cells);

/* Reads the recording and hands over its rows, with those of different tables interleaved. Events
 * must meet the window; returns how many did. */
uint64_t gp_read_tables(struct gp_reader *reader, struct gp_window window, gp_row_taker *take,
                        void *context);

/* Likewise for all rows of one table. Only the cells that have their bit in `columns` are set. */
void gp_read_table(struct gp_reader *reader, enum gp_table_id table, uint64_t columns,
                   gp_row_taker *take, void *context);

#endif
