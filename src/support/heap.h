/* A binary heap of items by key, least first. Start it zeroed and free its `items`. */
#ifndef GP_SUPPORT_HEAP_H
#define GP_SUPPORT_HEAP_H

#include "support/memory.h"

struct gp_heap_entry {
    uint64_t key;
    void *item;
};

struct gp_heap {
    struct gp_heap_entry *items;
    size_t count;
    size_t capacity;
};

static inline void gp_heap_add(struct gp_heap *heap, uint64_t key, void *item)
{
    GP_RESERVE(*heap, heap->count + 1);
    size_t i = heap->count++;
    for (; i && heap->items[(i - 1) / 2].key > key; i = (i - 1) / 2)
        heap->items[i] = heap->items[(i - 1) / 2];
    heap->items[i] = (struct gp_heap_entry){key, item};
}

static inline void gp_heap_replace_least(struct gp_heap *heap, uint64_t key, void *item)
{
    size_t i = 0;
    for (size_t child; (child = 2 * i + 1) < heap->count; i = child) {
        child += child + 1 < heap->count && heap->items[child + 1].key < heap->items[child].key;
        if (heap->items[child].key >= key)
            break;
        heap->items[i] = heap->items[child];
    }
    heap->items[i] = (struct gp_heap_entry){key, item};
}

static inline void gp_heap_remove_least(struct gp_heap *heap)
{
    struct gp_heap_entry last = heap->items[--heap->count];
    gp_heap_replace_least(heap, last.key, last.item);
}

#endif
