/* Which rows of different recordings are the same thing. */
#include <stdlib.h>

#include "analysis/diff/diff.h"
#include "format/hash.h"
#include "reader/short_name.h"

#define NAME_LIMIT 40000 /* of a kind: as many as a report has, for each side */
#define AMBIGUOUS UINT64_MAX

const char *const gp_diff_keys[GP_DIFF_KIND_COUNT + 1] = {
#define X(kind, key, heading, noise) key,
    GP_DIFF_KINDS(X)
#undef X
};

static size_t size_of_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix);
}

/* Leaves out what differs between vendors and demanglers for one and the same signature. */
static uint64_t hash_of_kernel(const char *name)
{
    static const char *const alike[][2] = {{" [clone .kd]", ""},
                                           {".kd", ""},
                                           {" ", ""},
                                           {"__hip_", "__nv_"},
                                           {"hip_bfloat16", "__nv_bfloat16"},
                                           {"HIP_vector_type<unsigned ", "u"},
                                           {"HIP_vector_type<", ""}};
    struct gp_bytes plain = {0};
    bool is_in_vector = false;
    for (const char *at = name + size_of_prefix(name, "void "); *at;) {
        size_t size = 0, i = 0;
        while (i < GP_COUNT_OF(alike) && !(size = size_of_prefix(at, alike[i][0])))
            i++;
        if (size) {
            gp_bytes_add(&plain, alike[i][1], strlen(alike[i][1]));
            is_in_vector |= *at == 'H';
        } else if (is_in_vector && size_of_prefix(at, ", ") && at[2]) { /* ", 4u>" is "4" */
            gp_bytes_add(&plain, at + 2, 1);
            size = strcspn(at, ">");
            size += at[size] == '>';
            is_in_vector = false;
        } else {
            gp_bytes_add(&plain, at, size = 1);
        }
        at += size;
    }
    uint64_t hash = plain.count ? gp_hash(0, plain.items, plain.count) : 0;
    free(plain.items);
    return hash;
}

static const char *kept(struct gp_diff *diff, const char *text)
{
    return text ? gp_arena_text(&diff->text, text, strlen(text)) : NULL;
}

static uint64_t key_of(const struct gp_diff_row *row, const char *name)
{
    uint64_t key = row->subject                   ? row->subject
                   : row->kind == GP_DIFF_KERNELS ? hash_of_kernel(name)
                                                  : gp_hash(0, name, strlen(name));
    const char *counter = row->counter ? row->counter : "";
    return gp_hash(
        0, (uint64_t[]){key + row->is_pattern, row->kind, gp_hash(0, counter, strlen(counter))},
        3 * sizeof key);
}

uint32_t gp_diff_row_for(struct gp_diff *diff, struct gp_diff_row wanted)
{
    enum gp_side side = wanted.names[GP_BASE] ? GP_BASE : GP_NEW;
    const char *name = wanted.names[side];
    /* Counters have their limit where they are summed. */
    bool is_full = diff->name_counts[wanted.kind] >= NAME_LIMIT;
    if (!*name ||
        (is_full && !wanted.counter && !gp_table_get(&diff->row_places, key_of(&wanted, name))))
        name = "(other)";
    uint64_t key = key_of(&wanted, name), place = gp_table_get(&diff->row_places, key);
    if (!place) {
        wanted.names[side] = NULL;
        wanted.counter = kept(diff, wanted.counter);
        wanted.unit = kept(diff, wanted.unit);
        *GP_APPEND(diff->rows) = wanted;
        gp_table_put(&diff->row_places, key, place = diff->rows.count);
        diff->name_counts[wanted.kind]++;
    }
    struct gp_diff_row *row = &diff->rows.items[place - 1];
    if (!row->names[side])
        row->names[side] = kept(diff, name);
    return (uint32_t)place - 1;
}

/* ---- Kernels that one side knows only by a plain name ---- */

/* "gemm<float>" of "void ns::gemm<float>(int)", or just "gemm". The caller frees it. */
static char *plain_name(const char *name, bool has_arguments)
{
    char *plain = gp_short_name_within(name, SIZE_MAX / 2), *begin = plain;
    size_t size = strcspn(plain, "<");
    for (size_t i = 0; i < size; i++)
        begin = plain[i] == ':' ? plain + i + 1 : begin;
    if (!has_arguments)
        plain[size] = 0;
    return memmove(plain, begin, strlen(begin) + 1);
}

static void join(struct gp_diff *diff, uint32_t *moves, size_t into, size_t from)
{
    struct gp_diff_row *rows = diff->rows.items;
    rows[into].names[GP_NEW] = rows[from].names[GP_NEW];
    rows[from].names[GP_NEW] = NULL;
    moves[from] = (uint32_t)into + 1;
}

/* Only where a side has one kernel of that plain name, so overloads and templates stay apart. */
static void match_plain_names(struct gp_diff *diff, uint32_t *moves, bool has_arguments)
{
    struct gp_table only[2] = {0}; /* hash of a plain name -> 1 + its row */
    bool *is_plain = gp_allocate(diff->rows.count + 1);
    const struct gp_diff_row *rows = diff->rows.items;
    for (size_t i = 0; i < diff->rows.count; i++)
        for (int side = 0; side < 2 && rows[i].kind == GP_DIFF_KERNELS; side++) {
            if (!rows[i].names[side])
                continue;
            char *plain = plain_name(rows[i].names[side], has_arguments);
            uint64_t key = hash_of_kernel(plain);
            is_plain[i] = key == hash_of_kernel(rows[i].names[side]);
            gp_table_put(&only[side], key, gp_table_get(&only[side], key) ? AMBIGUOUS : i + 1);
            free(plain);
        }
    for (size_t i = 0; i < only[GP_BASE].capacity; i++) {
        uint64_t base = only[GP_BASE].slots[i].value - 1;
        uint64_t new = gp_table_get(&only[GP_NEW], only[GP_BASE].slots[i].key) - 1;
        if (base < diff->rows.count && new < diff->rows.count && !rows[base].names[GP_NEW] &&
            !rows[new].names[GP_BASE] && (is_plain[base] || is_plain[new]))
            join(diff, moves, base, new);
    }
    gp_table_free(&only[GP_BASE]);
    gp_table_free(&only[GP_NEW]);
    free(is_plain);
}

void gp_diff_match_kernels(struct gp_diff *diff)
{
    uint32_t *moves = gp_allocate((diff->rows.count + 1) * sizeof *moves); /* 1 + its new row */
    match_plain_names(diff, moves, true);
    match_plain_names(diff, moves, false);
    for (size_t i = 0; i < diff->rows.count; i++) { /* counters go with their kernel */
        struct gp_diff_row counter = diff->rows.items[i];
        if (!counter.subject || !(counter.subject = moves[counter.subject - 1]))
            continue;
        uint64_t place = gp_table_get(&diff->row_places, key_of(&counter, ""));
        if (place)
            join(diff, moves, place - 1, i);
    }
    for (struct gp_series *series = diff->series.items;
         series && series < diff->series.items + diff->series.count; series++)
        series->row = moves[series->row] ? moves[series->row] - 1 : series->row;
    free(moves);
}
