#include "support/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/message.h"

#define ARENA_BLOCK_SIZE 65536

struct gp_arena_block {
    struct gp_arena_block *next;
    uint64_t data[];
};

static void *or_end(void *memory)
{
    if (!memory)
        gp_fatal("out of memory");
    return memory;
}

void *gp_allocate(size_t size)
{
    return or_end(calloc(1, size ? size : 1));
}

void *gp_resize(void *memory, size_t size)
{
    return or_end(realloc(memory, size ? size : 1));
}

char *gp_copy_text(const char *text, size_t size)
{
    return or_end(strndup(text, size));
}

char *gp_format_list(const char *format, va_list values)
{
    char *text = NULL;
    return or_end(vasprintf(&text, format, values) < 0 ? NULL : text);
}

char *gp_format(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = gp_format_list(format, values);
    va_end(values);
    return text;
}

void *gp_grow_array(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = GP_MAX(needed, *capacity + *capacity / 2 + 4);
    uint8_t *resized = gp_resize(items, grown * item_size);
    memset(resized + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *capacity = grown;
    return resized;
}

void gp_bytes_print(struct gp_bytes *bytes, const char *format, ...)
{
    for (size_t room = 64;;) {
        GP_RESERVE(*bytes, bytes->count + room);
        va_list values;
        va_start(values, format);
        int size = vsnprintf((char *)bytes->items + bytes->count, room, format, values);
        va_end(values);
        if (size < 0)
            return;
        if ((size_t)size < room) {
            bytes->count += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

void *gp_arena_allocate(struct gp_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next) {
        arena->left = GP_MAX(size, ARENA_BLOCK_SIZE);
        struct gp_arena_block *block = gp_allocate(sizeof *block + arena->left);
        block->next = arena->blocks;
        arena->blocks = block;
        arena->next = (uint8_t *)block->data;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

char *gp_arena_text(struct gp_arena *arena, const char *text, size_t size)
{
    return memcpy(gp_arena_allocate(arena, size + 1), text, size);
}

void gp_arena_free(struct gp_arena *arena)
{
    while (arena->blocks) {
        struct gp_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (struct gp_arena){0};
}
