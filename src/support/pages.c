#include "support/pages.h"

#include <stdlib.h>

#define LOG_TAIL_SIZE (256 << 10)

static size_t page_size(const struct gp_pages *pages)
{
    return GP_PAGE_ITEMS * pages->item_size;
}

/* The log holds, for each page that went there, a count and that many pairs of position and item.
 */
static void evict(struct gp_pages *pages, const struct gp_page *page)
{
    struct gp_bytes *tail = &pages->log_tail;
    size_t start = tail->count;
    gp_bytes_add(tail, &(uint8_t){0}, 1);
    for (uint8_t i = 0; i < GP_PAGE_ITEMS; i++) {
        if (!pages->is_needed(page->items + i * pages->item_size))
            continue;
        gp_bytes_add(tail, &i, 1);
        gp_bytes_add(tail, page->items + i * pages->item_size, pages->item_size);
        tail->items[start]++;
    }
    gp_table_remove(&pages->in_memory, page->number);
    if (tail->items[start])
        gp_table_put(&pages->in_log, page->number, pages->log.size + start + 1);
    else
        tail->count = start;
    if (tail->count >= LOG_TAIL_SIZE) {
        gp_scratch_write(&pages->log, tail->items, tail->count, pages->log.size);
        tail->count = 0;
    }
}

static void read_log(const struct gp_pages *pages, void *data, size_t size, uint64_t offset)
{
    if (offset >= pages->log.size)
        memcpy(data, pages->log_tail.items + (offset - pages->log.size), size);
    else
        gp_scratch_read(&pages->log, data, size, offset);
}

/* Into a zeroed page. */
static void restore(const struct gp_pages *pages, struct gp_page *page, uint64_t offset)
{
    uint8_t count;
    read_log(pages, &count, 1, offset);
    size_t pair_size = 1 + pages->item_size;
    uint8_t *pairs = gp_resize(NULL, count * pair_size);
    read_log(pages, pairs, count * pair_size, offset + 1);
    for (const uint8_t *pair = pairs; pair < pairs + count * pair_size; pair += pair_size)
        memcpy(page->items + *pair * pages->item_size, pair + 1, pages->item_size);
    free(pairs);
}

static struct gp_page *find_room(struct gp_pages *pages)
{
    if (pages->resident.count * page_size(pages) < pages->memory_limit)
        return *GP_APPEND(pages->resident) = gp_allocate(sizeof(struct gp_page) + page_size(pages));
    struct gp_page *page = pages->resident.items[pages->oldest];
    pages->oldest = (pages->oldest + 1) % pages->resident.count;
    evict(pages, page);
    memset(page->items, 0, page_size(pages));
    return page;
}

void gp_pages_turn_to(struct gp_pages *pages, uint64_t number)
{
    pages->current = gp_table_get_pointer(&pages->in_memory, number);
    if (pages->current)
        return;
    struct gp_page *page = pages->current = find_room(pages);
    page->number = number;
    gp_table_put(&pages->in_memory, number, (uintptr_t)page);
    uint64_t place = gp_table_get(&pages->in_log, number);
    if (place) {
        restore(pages, page, place - 1);
        gp_table_remove(&pages->in_log, number);
    }
}

static void visit_page(const struct gp_pages *pages, const struct gp_page *page,
                       void (*visit)(void *, uint64_t, const void *), void *context)
{
    for (size_t i = 0; i < GP_PAGE_ITEMS; i++)
        if (pages->is_needed(page->items + i * pages->item_size))
            visit(context, page->number * GP_PAGE_ITEMS + i, page->items + i * pages->item_size);
}

void gp_pages_visit(struct gp_pages *pages, void (*visit)(void *, uint64_t index, const void *item),
                    void *context)
{
    for (size_t i = 0; i < pages->resident.count; i++)
        visit_page(pages, pages->resident.items[i], visit, context);
    struct gp_page *page = gp_allocate(sizeof *page + page_size(pages));
    for (size_t i = 0; i < pages->in_log.capacity; i++) {
        struct gp_table_slot slot = pages->in_log.slots[i];
        if (!slot.value)
            continue;
        page->number = slot.key;
        memset(page->items, 0, page_size(pages));
        restore(pages, page, slot.value - 1);
        visit_page(pages, page, visit, context);
    }
    free(page);
}

void gp_pages_clear(struct gp_pages *pages)
{
    for (size_t i = 0; i < pages->resident.count; i++)
        free(pages->resident.items[i]);
    free(pages->resident.items);
    gp_table_free(&pages->in_memory);
    gp_table_free(&pages->in_log);
    gp_scratch_close(&pages->log);
    free(pages->log_tail.items);
    *pages = (struct gp_pages){.item_size = pages->item_size,
                               .memory_limit = pages->memory_limit,
                               .is_needed = pages->is_needed};
}
