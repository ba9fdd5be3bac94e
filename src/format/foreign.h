/* Turns a vendor's records into WORK records, by the layouts and aliases of their image. */
#ifndef GP_FORMAT_FOREIGN_H
#define GP_FORMAT_FOREIGN_H

#include <stdbool.h>

#include "format/definitions.h"
#include "support/memory.h"
#include "support/table.h"

/* Start it zeroed. */
struct gp_translator {
    struct gp_table layouts;
    struct gp_table aliases;
};

/* Steps through packed definitions. Returns the body, or NULL where no whole one follows. */
const uint8_t *gp_next_definition(const uint8_t *data, size_t size, size_t *offset,
                                  struct gp_definition *definition);

void gp_translator_learn(struct gp_translator *translator, const uint8_t *definitions, size_t size);

/* Appends to `records`. False if it stopped at something other than zeros or the end. */
bool gp_translate(const struct gp_translator *translator, uint32_t layout_id, const uint8_t *data,
                  size_t size, struct gp_bytes *records);

void gp_translator_free(struct gp_translator *translator);

#endif
