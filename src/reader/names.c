#include "reader/names.h"

#include <stdlib.h>

#include "format/hash.h"
#include "reader/demangle.h"
#include "reader/short_name.h"
#include "support/input_limits.h"

void gp_names_init(struct gp_names *names)
{
    *GP_APPEND(names->by_id) = GP_NO_NAME;
    *GP_APPEND(names->paths) = (struct gp_range_path){0, GP_NO_NAME};
}

void gp_names_free(struct gp_names *names)
{
    free(names->by_id.items);
    free(names->kernels.items);
    free(names->paths.items);
    gp_table_free(&names->ids);
    gp_table_free(&names->path_numbers);
    gp_arena_free(&names->text);
}

static struct gp_name intern(struct gp_names *names, const char *text, size_t size, bool may_add)
{
    size = strnlen(text, size);
    if (!size)
        return GP_NO_NAME;
    uint64_t key = gp_hash(0, text, size);
    for (uint64_t id; (id = gp_table_get(&names->ids, key)); key++) {
        struct gp_name name = names->by_id.items[id];
        if (name.size == size && !memcmp(name.text, text, size))
            return name;
    }
    if (!may_add)
        return (struct gp_name){text, (uint32_t)size, 0};
    struct gp_name name = {gp_arena_text(&names->text, text, size), (uint32_t)size,
                           (uint32_t)names->by_id.count};
    gp_table_put(&names->ids, key, name.id);
    return *GP_APPEND(names->by_id) = name;
}

struct gp_name gp_intern(struct gp_names *names, const char *text, size_t size)
{
    return intern(names, text, size, true);
}

struct gp_name gp_known_name(struct gp_names *names, const char *text, size_t size)
{
    return intern(names, text, size, false);
}

bool gp_has_marker_ids(const struct gp_names *names)
{
    return names->marker_count < GP_MARKER_NAME_LIMIT &&
           names->marker_bytes < GP_MARKER_TEXT_LIMIT &&
           names->paths.count < GP_RANGE_PATH_LIMIT / 2;
}

struct gp_name gp_intern_marker(struct gp_names *names, const char *text, size_t size)
{
    size_t count = names->by_id.count;
    struct gp_name name = intern(names, text, size, gp_has_marker_ids(names));
    if (names->by_id.count > count) {
        names->marker_count++;
        names->marker_bytes += name.size;
    }
    return name;
}

static struct gp_kernel_names demangle(struct gp_names *names, struct gp_name symbol)
{
    struct gp_kernel_names *known = GP_AT(names->kernels, symbol.id);
    if (known->demangled.text)
        return *known;
    char *demangled = gp_demangle(symbol.text);
    const char *text = demangled ? demangled : symbol.size ? symbol.text : "(unnamed kernel)";
    char *shortened = gp_short_name(text);
    known->demangled = gp_intern(names, text, strlen(text));
    known->shortened = gp_intern(names, shortened, strlen(shortened));
    free(shortened);
    free(demangled);
    return *known;
}

struct gp_kernel_names gp_kernel_names(struct gp_names *names, struct gp_name symbol)
{
    struct gp_kernel_names *known = GP_AT(names->kernels, symbol.id);
    if (known->demangled.text)
        return *known;
    if (!names->demangler)
        return demangle(names, symbol);
    struct gp_kernel_names theirs =
        demangle(names->demangler, gp_intern(names->demangler, symbol.text, symbol.size));
    known->demangled = gp_intern(names, theirs.demangled.text, theirs.demangled.size);
    known->shortened = gp_intern(names, theirs.shortened.text, theirs.shortened.size);
    return *known;
}

uint32_t gp_extend_path(struct gp_names *names, uint32_t parent, uint32_t name_id)
{
    uint64_t key = (uint64_t)parent << 32 | name_id;
    uint64_t number = gp_table_get(&names->path_numbers, key);
    if (number)
        return (uint32_t)number;
    if (names->paths.count == GP_RANGE_PATH_LIMIT)
        return parent;
    gp_table_put(&names->path_numbers, key, names->paths.count);
    *GP_APPEND(names->paths) = (struct gp_range_path){parent, names->by_id.items[name_id]};
    return (uint32_t)names->paths.count - 1;
}
