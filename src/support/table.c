#include "support/table.h"

#include <stdlib.h>

#include "support/memory.h"

static struct gp_table_slot *find(const struct gp_table *table, uint64_t key)
{
    size_t i = gp_table_home(table, key);
    while (table->slots[i].value && table->slots[i].key != key)
        i = (i + 1) & (table->capacity - 1);
    return &table->slots[i];
}

static void grow(struct gp_table *table)
{
    struct gp_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 16;
    table->slots = gp_allocate(table->capacity * sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *find(table, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void gp_table_put(struct gp_table *table, uint64_t key, uint64_t value)
{
    if (table->count * 2 >= table->capacity)
        grow(table);
    struct gp_table_slot *slot = find(table, key);
    table->count += !slot->value;
    *slot = (struct gp_table_slot){key, value};
}

void gp_table_remove(struct gp_table *table, uint64_t key)
{
    if (!gp_table_get(table, key))
        return;
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(find(table, key) - table->slots);
    /* Pull back the entries that probing would no longer reach across the hole. */
    for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
        size_t home = gp_table_home(table, table->slots[i].key);
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    }
    table->slots[hole].value = 0;
    table->count--;
}

void gp_table_free(struct gp_table *table)
{
    free(table->slots);
    *table = (struct gp_table){0};
}
