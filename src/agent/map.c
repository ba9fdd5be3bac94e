/* gp_map: open addressing. A table that fills up is copied, and stays for readers still in it. */
#include "agent/agent.h"

#define FIRST_CAPACITY 128

struct slot {
    _Atomic uint64_t key;
    _Atomic uint64_t value;
};

struct gp_map_table {
    size_t capacity;
    size_t count;
    struct slot slots[];
};

/* The slot of the key, or a free one. `found` says which, since a free one may be taken at once. */
static struct slot *find(struct gp_map_table *table, uint64_t key, bool *found)
{
    for (size_t i = gp_mix(0, key);; i++) {
        struct slot *slot = &table->slots[i & (table->capacity - 1)];
        uint64_t held = atomic_load_explicit(&slot->key, memory_order_acquire);
        *found = held == key;
        if (*found || !held)
            return slot;
    }
}

static void store(struct gp_map_table *table, uint64_t key, uint64_t value)
{
    bool found;
    struct slot *slot = find(table, key, &found);
    table->count += !found;
    atomic_store_explicit(&slot->value, value, memory_order_release);
    atomic_store_explicit(&slot->key, key, memory_order_release);
}

uint64_t gp_map_get(const struct gp_map *map, uint64_t key)
{
    struct gp_map_table *table = atomic_load_explicit(&map->table, memory_order_acquire);
    if (!table)
        return 0;
    bool found;
    struct slot *slot = find(table, key, &found);
    return found ? atomic_load_explicit(&slot->value, memory_order_acquire) : 0;
}

bool gp_map_put_locked(struct gp_map *map, uint64_t key, uint64_t value)
{
    struct gp_map_table *old = map->table;
    if (!old || old->count >= old->capacity / 2) {
        size_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
        struct gp_map_table *table = gp_map_pages(sizeof *table + capacity * sizeof(struct slot));
        if (!table)
            return false;
        table->capacity = capacity;
        for (size_t i = 0; old && i < old->capacity; i++)
            if (old->slots[i].key)
                store(table, old->slots[i].key, old->slots[i].value);
        map->table = table;
    }
    store(map->table, key, value);
    return true;
}

bool gp_map_put(struct gp_map *map, uint64_t key, uint64_t value)
{
    struct gp_guard guard;
    gp_attach();
    gp_lock(&guard);
    bool stored = gp_map_put_locked(map, key, value);
    gp_unlock(&guard);
    return stored;
}

void gp_map_clear(struct gp_map *map)
{
    struct gp_guard guard;
    gp_attach();
    gp_lock(&guard);
    struct gp_map_table *table = map->table;
    for (size_t i = 0; table && i < table->capacity; i++)
        table->slots[i].value = 0;
    gp_unlock(&guard);
}
