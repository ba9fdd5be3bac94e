/* A hash table from 64-bit keys to non-zero 64-bit values. Start it zeroed. */
#ifndef GP_SUPPORT_TABLE_H
#define GP_SUPPORT_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct gp_table_slot {
    uint64_t key;
    uint64_t value; /* 0 in a free slot */
};

struct gp_table {
    struct gp_table_slot *slots;
    size_t capacity;
    size_t count;
};

static inline size_t gp_table_home(const struct gp_table *table, uint64_t key)
{
    return (size_t)(((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) &
           (table->capacity - 1);
}

/* 0 if the key is missing. */
static inline uint64_t gp_table_get(const struct gp_table *table, uint64_t key)
{
    if (!table->count)
        return 0;
    size_t i = gp_table_home(table, key);
    while (table->slots[i].value && table->slots[i].key != key)
        i = (i + 1) & (table->capacity - 1);
    return table->slots[i].value;
}

static inline void *gp_table_get_pointer(const struct gp_table *table, uint64_t key)
{
    return (void *)(uintptr_t)gp_table_get(table, key);
}

void gp_table_put(struct gp_table *table, uint64_t key, uint64_t value);
void gp_table_remove(struct gp_table *table, uint64_t key);
void gp_table_free(struct gp_table *table);

#endif
