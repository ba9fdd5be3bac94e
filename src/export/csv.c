/* The tables as RFC 4180 files. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "export/export.h"
#include "export/tables.h"
#include "support/message.h"
#include "support/output.h"

static void put_cell(struct gp_output *output, enum gp_column_type type, const struct gp_cell *cell)
{
    switch (type) {
    case GP_COLUMN_UNSIGNED:
        gp_put_unsigned(output, cell->unsigned_value);
        break;
    case GP_COLUMN_SIGNED:
        gp_put_signed(output, cell->signed_value);
        break;
    case GP_COLUMN_REAL:
        gp_print(output, "%.17g", cell->real_value);
        break;
    case GP_COLUMN_TEXT:
        gp_put_csv_field(output, cell->text, cell->text_size);
        break;
    }
}

static void put_row(void *context, enum gp_table_id table, const struct gp_cell *cells)
{
    struct gp_output *output = ((struct gp_output **)context)[table];
    const struct gp_schema *schema = &gp_schemas[table];
    for (size_t i = 0; i < schema->column_count; i++) {
        if (i)
            gp_put_char(output, ',');
        if (cells[i].known)
            put_cell(output, schema->columns[i].type, &cells[i]);
    }
    gp_put_text(output, "\r\n");
}

static struct gp_output *open_table(const char *folder, const struct gp_schema *schema)
{
    char *path = gp_format("%s/%s.csv", folder, schema->name);
    struct gp_output *output = gp_output_open(path);
    free(path);
    for (size_t i = 0; i < schema->column_count; i++)
        gp_print(output, "%s%s", i ? "," : "", schema->columns[i].name);
    gp_put_text(output, "\r\n");
    return output;
}

uint64_t gp_export_csv(struct gp_reader *reader, struct gp_window window, const char *path)
{
    if (!strcmp(path, "-"))
        gp_fatal("csv is one file for each table, so -o takes a folder, not standard output");
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        gp_fatal("cannot create the folder %s: %s", path, strerror(errno));
    struct gp_output *outputs[GP_TABLE_COUNT];
    for (size_t i = 0; i < GP_TABLE_COUNT; i++)
        outputs[i] = open_table(path, &gp_schemas[i]);
    uint64_t events = gp_read_tables(reader, window, put_row, outputs);
    for (size_t i = 0; i < GP_TABLE_COUNT; i++)
        gp_output_close(outputs[i]);
    return events;
}
