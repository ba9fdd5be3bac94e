#include "support/pages.h"

#include <stdlib.h>

static size_t page_size(const struct gp_pages *pages)
{
    return GP_PAGE_ITEMS * pages->item_size;
}

static void evict(struct gp_pages *pages, const struct gp_page *page)
{
    gp_table_remove(&pages->in_memory, page->number);
    uint64_t place = gp_table_get(&pages->on_disk, page->number);
    for (size_t i = 0; !place && i < GP_PAGE_ITEMS; i++)
        if (pages->is_needed(page->items + i * pages->item_size))
            place = pages->on_disk.count * page_size(pages) + 1;
    if (!place)
        return;
    gp_table_put(&pages->on_disk, page->number, place);
    gp_scratch_write(&pages->scratch, page->items, page_size(pages), place - 1);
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
    uint64_t place = gp_table_get(&pages->on_disk, number);
    if (place)
        gp_scratch_read(&pages->scratch, page->items, page_size(pages), place - 1);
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
    for (size_t i = 0; i < pages->on_disk.capacity; i++) {
        struct gp_table_slot slot = pages->on_disk.slots[i];
        if (!slot.value || gp_table_get(&pages->in_memory, slot.key))
            continue;
        page->number = slot.key;
        gp_scratch_read(&pages->scratch, page->items, page_size(pages), slot.value - 1);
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
    gp_table_free(&pages->on_disk);
    gp_scratch_close(&pages->scratch);
    *pages = (struct gp_pages){.item_size = pages->item_size,
                               .memory_limit = pages->memory_limit,
                               .is_needed = pages->is_needed};
}
