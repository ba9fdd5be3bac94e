#include "format/foreign.h"

#include <stdlib.h>

#include "format/foreign_work.h"

#define MIN_RECORD_SIZE 40 /* bounds what a chunk can expand to */

const uint8_t *gp_next_definition(const uint8_t *data, size_t size, size_t *offset,
                                  struct gp_definition *definition)
{
    if (size - *offset < sizeof *definition)
        return NULL;
    memcpy(definition, data + *offset, sizeof *definition);
    size_t body = *offset + sizeof *definition;
    if (gp_align8(definition->size) > size - body)
        return NULL;
    *offset = body + gp_align8(definition->size);
    return data + body;
}

static bool is_sound(const struct gp_foreign_layout *layout)
{
    if (layout->kind_count > GP_FOREIGN_KIND_LIMIT)
        return false;
    for (uint32_t i = 0; i < layout->kind_count; i++) {
        const struct gp_foreign_kind *kind = &layout->kinds[i];
        if (kind->size < MIN_RECORD_SIZE)
            return false;
        for (size_t field = 0; field < GP_FOREIGN_FIELD_LIMIT; field++)
            if (kind->fields[field].size > sizeof(uint64_t) ||
                kind->fields[field].offset + kind->fields[field].size > kind->size)
                return false;
    }
    return true;
}

static void learn_layout(struct gp_translator *translator, uint64_t id, const uint8_t *body)
{
    struct gp_foreign_layout *layout = gp_allocate(sizeof *layout);
    memcpy(layout, body, sizeof *layout);
    if (is_sound(layout) && !gp_table_get(&translator->layouts, id))
        gp_table_put(&translator->layouts, id, (uintptr_t)layout);
    else
        free(layout);
}

void gp_translator_learn(struct gp_translator *translator, const uint8_t *definitions, size_t size)
{
    struct gp_definition definition;
    const uint8_t *body;
    for (size_t offset = 0; (body = gp_next_definition(definitions, size, &offset, &definition));) {
        uint32_t name;
        if (definition.type == GP_DEFINE_ALIAS && definition.size >= sizeof name) {
            memcpy(&name, body, sizeof name);
            if (name)
                gp_table_put(&translator->aliases, definition.key, name);
        } else if (definition.type == GP_DEFINE_LAYOUT &&
                   definition.size >= sizeof(struct gp_foreign_layout)) {
            learn_layout(translator, definition.key, body);
        }
    }
}

#define FIELD(name) gp_foreign_field(record, kind, GP_FOREIGN_##name)

bool gp_translate(const struct gp_translator *translator, uint32_t layout_id, const uint8_t *data,
                  size_t size, struct gp_bytes *records)
{
    const struct gp_foreign_layout *layout = gp_table_get_pointer(&translator->layouts, layout_id);
    uint32_t tag;
    for (size_t offset = 0; size - offset >= sizeof tag;) {
        const uint8_t *record = data + offset;
        memcpy(&tag, record, sizeof tag);
        if (!tag || (layout && tag == layout->incomplete_bits))
            break;
        const struct gp_foreign_kind *kind = layout ? gp_foreign_kind(layout, tag) : NULL;
        if (!kind || kind->size > size - offset)
            return false;
        uint64_t begin = FIELD(BEGIN);
        uint64_t end = FIELD(END);
        bool timed = begin && end >= begin;
        struct {
            struct gp_record_head head;
            uint64_t time, launch, duration;
            struct gp_work work;
        } translated = {
            {GP_RECORD_WORK, timed ? 0 : GP_FLAG_UNTIMED, sizeof(struct gp_work), 0},
            timed ? begin : 0,
            FIELD(LAUNCH),
            timed ? end - begin : 0,
            gp_foreign_work(layout, kind, record),
        };
        uint64_t alias = kind->fields[GP_FOREIGN_NAME].size ? FIELD(NAME) : kind->tag;
        translated.work.name = (uint32_t)gp_table_get(&translator->aliases, alias);
        gp_bytes_add(records, &translated, sizeof translated);
        offset += kind->size;
    }
    return true;
}

void gp_translator_free(struct gp_translator *translator)
{
    for (size_t i = 0; i < translator->layouts.capacity; i++)
        free((void *)(uintptr_t)translator->layouts.slots[i].value);
    gp_table_free(&translator->layouts);
    gp_table_free(&translator->aliases);
}
