#include "format/foreign.h"

#include <stdlib.h>

#include "format/records.h"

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

static inline uint64_t read_field(const uint8_t *record, const struct gp_foreign_kind *kind,
                                  enum gp_foreign_field field)
{
    const uint8_t *bytes = record + kind->fields[field].offset;
    uint64_t value = 0;
    for (size_t i = kind->fields[field].size; i; i--)
        value = value << 8 | bytes[i - 1];
    return value;
}

#define FIELD(name) read_field(record, kind, GP_FOREIGN_##name)
#define HAS(name) (kind->fields[GP_FOREIGN_##name].size != 0)

static struct gp_work describe(const struct gp_translator *translator,
                               const struct gp_foreign_layout *layout,
                               const struct gp_foreign_kind *kind, const uint8_t *record)
{
    struct gp_work work = {
        .work_class = kind->work_class,
        .api = (uint8_t)layout->api,
        .copy_kind = kind->copy_kind,
        .name = (uint32_t)gp_table_get(&translator->aliases, FIELD(NAME)),
        .device = (uint32_t)FIELD(DEVICE),
        .stream = (uint32_t)FIELD(STREAM),
        .bytes = FIELD(BYTES),
        .shared_bytes = (uint32_t)(FIELD(STATIC_SHARED) + FIELD(DYNAMIC_SHARED)),
        .scratch_bytes = (uint32_t)FIELD(SCRATCH),
        .registers = (uint32_t)FIELD(REGISTERS),
        .graph = (uint32_t)FIELD(GRAPH),
        .graph_node = (uint32_t)FIELD(GRAPH_NODE),
    };
    for (int axis = 0; axis < 3; axis++) {
        work.block[axis] = (uint32_t)FIELD(BLOCK_X + axis);
        work.grid[axis] = FIELD(GROUPS_X + axis) * work.block[axis];
    }
    if (HAS(COPY_KIND) && FIELD(COPY_KIND) < GP_FOREIGN_COPY_KIND_LIMIT)
        work.copy_kind = layout->copy_kinds[FIELD(COPY_KIND)];
    if (HAS(REGISTERS))
        work.flags |= GP_WORK_HAS_RESOURCES;
    if (HAS(BYTES))
        work.flags |= GP_WORK_HAS_BYTES;
    if ((HAS(SOURCE_MEMORY) && FIELD(SOURCE_MEMORY) == layout->pageable_memory) ||
        (HAS(TARGET_MEMORY) && FIELD(TARGET_MEMORY) == layout->pageable_memory))
        work.flags |= GP_WORK_PAGEABLE;
    return work;
}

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
            describe(translator, layout, kind, record),
        };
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
