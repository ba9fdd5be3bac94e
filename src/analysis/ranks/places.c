#include "analysis/ranks/places.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "format/hash.h"

#define CELLS_OF_HOST 250000
#define LEAST_CELLS 128
#define MOST_CELLS 4096
#define MOST_VISITS ((1 << 29) - 1)
#define LEAST_NUMBERED 4 /* names that differ only in numbers, to be taken for one */
#define THREADS 4        /* of a rank, whose unmarked time is followed at once */
#define COLLECTIVE_LIBRARIES "nccl", "rccl", "msccl"
#define LEVELS 6
#define NAME_START 96 /* that is searched for telling words */

/* How many places of each kind a rank keeps in the end. */
static const size_t kept[GP_PLACE_KIND_COUNT] = {[GP_PLACE_KERNEL] = 12,
                                                 [GP_PLACE_CALL] = 8,
                                                 [GP_PLACE_RANGE] = 32,
                                                 [GP_PLACE_AFTER] = 12,
                                                 [GP_PLACE_START] = 4};

struct cell {
    const char *name;
    enum gp_place_kind kind;
    bool is_meeting; /* this and the weight only while sorting */
    uint64_t weight_ns;
    uint64_t count, total_ns, bits;
    uint64_t first_ns, first_end_ns, last_end_ns;
    double squares, ends;
};

/* The spans so far that lie directly in one other. */
struct level {
    const char *last_name; /* NULL if there are none */
    uint64_t begin_ns, end_ns;
};

struct gp_place_tally {
    struct gp_place_names *names;
    GP_ARRAY(struct cell) cells;
    struct gp_table index;
    size_t limit;
    uint64_t origin_ns; /* of `ends`, which would lose digits otherwise */
    struct gp_places places;
    const struct gp_thread *threads[THREADS];
    struct level levels[THREADS][LEVELS + 1];
    size_t threads_seen;
};

/* ---- Names ---- */

static bool has_any(const char *name, const char *const *words)
{
    char lower[NAME_START + 1]; /* strcasestr is several times slower */
    size_t size = strnlen(name, NAME_START);
    for (size_t i = 0; i < size; i++)
        lower[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
    lower[size] = '\0';
    for (; *words; words++)
        if (strstr(lower, *words))
            return true;
    return false;
}

bool gp_is_collective_kernel(const char *name)
{
    return has_any(name, (const char *const[]){COLLECTIVE_LIBRARIES, NULL});
}

bool gp_sounds_like_meeting(enum gp_place_kind kind, const char *name)
{
    static const char *const words[] = {
        COLLECTIVE_LIBRARIES, "barrier",       "allreduce",  "all_reduce", "allgather",
        "all_gather",         "alltoall",      "all_to_all", "mpi_",       "collective",
        "reduce_scatter",     "reducescatter", NULL};
    return kind <= GP_PLACE_RANGE && has_any(name, words);
}

char *gp_pattern_of(const char *name)
{
    char *pattern = gp_copy_text(name, strlen(name)), *to = pattern;
    for (const char *from = name; *from; from++)
        if (!isdigit((unsigned char)*from))
            *to++ = *from;
        else if (!isdigit((unsigned char)from[1]))
            *to++ = '#';
    *to = '\0';
    return pattern;
}

/* Past the limits on marker text, all new patterns are one. */
static const char *kept_pattern(struct gp_place_names *names, const char *name)
{
    char *pattern = gp_pattern_of(name);
    size_t size = strnlen(pattern, GP_MARKER_TEXT_LIMIT / GP_MARKER_NAME_LIMIT);
    uint64_t hash = gp_hash(0, pattern, size);
    const char *text = gp_table_get_pointer(&names->patterns, hash);
    if (!text && names->patterns.count < GP_MARKER_NAME_LIMIT) {
        text = gp_arena_text(&names->text, pattern, size);
        gp_table_put(&names->patterns, hash, (uintptr_t)text);
    }
    free(pattern);
    return text ? text : "(other)";
}

/* ---- Cells ---- */

static uint64_t key_of(enum gp_place_kind kind, const char *name)
{
    return (uint64_t)(uintptr_t)name << 3 | kind;
}

static inline void merge(struct cell *into, const struct cell *from)
{
    if (!into->count || from->first_end_ns < into->first_end_ns) {
        into->first_end_ns = from->first_end_ns;
        into->first_ns = from->first_ns;
    }
    into->last_end_ns = GP_MAX(into->last_end_ns, from->last_end_ns);
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->bits += from->bits;
    into->squares += from->squares;
    into->ends += from->ends;
}

static inline struct cell *cell_of(struct gp_place_tally *tally, enum gp_place_kind kind,
                                   const char *name)
{
    size_t place = gp_table_get(&tally->index, key_of(kind, name));
    if (!place) {
        *GP_APPEND(tally->cells) = (struct cell){.name = name, .kind = kind};
        gp_table_put(&tally->index, key_of(kind, name), place = tally->cells.count);
    }
    return &tally->cells.items[place - 1];
}

static const char *pattern_if_numbered(struct gp_place_tally *tally, const struct cell *cell)
{
    return cell->count == 1 && cell->kind >= GP_PLACE_RANGE && strpbrk(cell->name, "0123456789")
               ? kept_pattern(tally->names, cell->name)
               : NULL;
}

/* Joins "step 1", "step 2" and so on, but not a "phase 1" and a "phase 2" that come again. */
static void join_numbered(struct gp_place_tally *tally)
{
    __typeof__(tally->cells) old = tally->cells;
    struct gp_table uses = {0};
    for (size_t i = 0; i < old.count; i++) {
        const char *pattern = pattern_if_numbered(tally, &old.items[i]);
        uint64_t key = key_of(old.items[i].kind, pattern ? pattern : old.items[i].name);
        gp_table_put(&uses, key, gp_table_get(&uses, key) + old.items[i].count);
    }
    memset(&tally->cells, 0, sizeof tally->cells);
    gp_table_free(&tally->index);
    for (size_t i = 0; i < old.count; i++) {
        const struct cell *cell = &old.items[i];
        const char *pattern = pattern_if_numbered(tally, cell);
        bool joins = pattern && gp_table_get(&uses, key_of(cell->kind, pattern)) >= LEAST_NUMBERED;
        merge(cell_of(tally, cell->kind, joins ? pattern : cell->name), cell);
    }
    gp_table_free(&uses);
    free(old.items);
}

static int by_worth(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;
    if (a->is_meeting != b->is_meeting)
        return b->is_meeting - a->is_meeting;
    if (a->weight_ns != b->weight_ns)
        return GP_COMPARE(b->weight_ns, a->weight_ns);
    return a->kind != b->kind ? GP_COMPARE(a->kind, b->kind) : strcmp(a->name, b->name);
}

static size_t bit_of(const struct gp_places *places, enum gp_place_kind kind, const char *name)
{
    return gp_hash(kind, name, strlen(name)) % (8 * sizeof places->dropped);
}

/* Kernels are too many to have bits. */
static void drop(struct gp_places *places, const struct cell *cell)
{
    if (cell->kind != GP_PLACE_KERNEL) {
        size_t bit = bit_of(places, cell->kind, cell->name);
        places->dropped[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    places->most_dropped_ns[cell->kind] =
        GP_MAX(places->most_dropped_ns[cell->kind], cell->total_ns + 1);
}

uint64_t gp_most_spent_at(const struct gp_places *places, enum gp_place_kind kind, const char *name)
{
    if (kind == GP_PLACE_KERNEL || !places->most_dropped_ns[kind])
        return places->most_dropped_ns[kind];
    size_t bit = bit_of(places, kind, name);
    return places->dropped[bit / 8] >> bit % 8 & 1 ? places->most_dropped_ns[kind] : 0;
}

/* Keeps `times` as many of each kind as in the end. */
static void thin_out(struct gp_place_tally *tally, size_t times)
{
    struct cell *cells = tally->cells.items;
    size_t count = tally->cells.count, taken[GP_PLACE_KIND_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t shared_ns =
            gp_table_get(&tally->names->weights, key_of(cells[i].kind, cells[i].name));
        cells[i].weight_ns = GP_MAX(cells[i].total_ns, shared_ns);
        cells[i].is_meeting = gp_sounds_like_meeting(cells[i].kind, cells[i].name);
    }
    if (count)
        qsort(cells, count, sizeof *cells, by_worth);
    tally->cells.count = 0;
    gp_table_free(&tally->index);
    for (size_t i = 0; i < count; i++) {
        struct cell cell = cells[i];
        if (taken[cell.kind]++ < kept[cell.kind] * times)
            *cell_of(tally, cell.kind, cell.name) = cell;
        else
            drop(&tally->places, &cell);
    }
}

static inline void visit(struct gp_place_tally *tally, enum gp_place_kind kind, const char *name,
                         uint64_t begin_ns, uint64_t end_ns)
{
    if (tally->cells.count >= tally->limit) {
        join_numbered(tally);
        thin_out(tally, tally->limit / LEAST_CELLS);
    }
    if (!tally->origin_ns)
        tally->origin_ns = end_ns;
    uint64_t ns = end_ns - GP_MIN(begin_ns, end_ns);
    double real = (double)(int64_t)ns;
    merge(cell_of(tally, kind, name),
          &(struct cell){.count = 1,
                         .total_ns = ns,
                         .bits = (uint64_t)(63 - __builtin_clzll(ns | 1)),
                         .first_ns = ns,
                         .first_end_ns = end_ns,
                         .last_end_ns = end_ns,
                         .squares = real * real,
                         .ends = (double)(int64_t)(end_ns - tally->origin_ns)});
}

/* ---- Rows ---- */

struct gp_place_tally *gp_begin_places(struct gp_place_names *names, size_t sharers)
{
    struct gp_place_tally *tally = gp_allocate(sizeof *tally);
    tally->names = names;
    for (tally->limit = MOST_CELLS;
         tally->limit > LEAST_CELLS && tally->limit * sharers > CELLS_OF_HOST;)
        tally->limit /= 2;
    return tally;
}

void gp_visit_kernel(struct gp_place_tally *tally, const struct gp_work_row *row)
{
    if (row->name.id)
        visit(tally, GP_PLACE_KERNEL, row->name.text, row->begin_ns, row->end_ns);
}

static struct level *levels_of(struct gp_place_tally *tally, const struct gp_thread *thread)
{
    for (size_t i = 0; i < THREADS; i++)
        if (tally->threads[i] == thread)
            return tally->levels[i];
    size_t slot = tally->threads_seen++ % THREADS;
    tally->threads[slot] = thread;
    return memset(tally->levels[slot], 0, sizeof tally->levels[slot]);
}

/* Ranks also wait, in MPI say, where no range or call of the recording is. */
static void visit_unmarked(struct gp_place_tally *tally, const char *name,
                           const struct gp_span *span)
{
    struct level *own = &levels_of(tally, span->thread)[span->nesting], *inner = own + 1;
    if (inner->last_name && inner->begin_ns >= span->begin_ns) {
        visit(tally, GP_PLACE_START, name, span->begin_ns, inner->begin_ns);
        visit(tally, GP_PLACE_AFTER, inner->last_name, inner->end_ns, span->end_ns);
    }
    inner->last_name = NULL;
    if (own->last_name)
        visit(tally, GP_PLACE_AFTER, own->last_name, own->end_ns, span->begin_ns);
    else
        own->begin_ns = span->begin_ns;
    own->last_name = name;
    own->end_ns = span->end_ns;
}

void gp_visit_span(struct gp_place_tally *tally, enum gp_place_kind kind, struct gp_name name,
                   const struct gp_span *span)
{
    const char *text = name.id ? name.text : kept_pattern(tally->names, name.text);
    visit(tally, kind, text, span->begin_ns, span->end_ns);
    if (span->nests && span->nesting < LEVELS)
        visit_unmarked(tally, text, span);
}

static struct gp_visits visits_of(const struct cell *cell, uint64_t origin_ns)
{
    struct gp_visits visits = {.name = cell->name,
                               .total_ns = cell->total_ns,
                               .steady_ns = cell->total_ns,
                               .stretch_ns = cell->last_end_ns - cell->first_end_ns,
                               .mean_end_ns = cell->first_end_ns,
                               .mean_bits = (float)cell->bits / (float)cell->count,
                               .count = GP_MIN(cell->count, MOST_VISITS),
                               .kind = cell->kind};
    if (cell->count == 1)
        return visits;
    visits.steady_ns -= cell->first_ns;
    double count = (double)(cell->count - 1), steady = (double)visits.steady_ns;
    double squares = cell->squares - (double)cell->first_ns * (double)cell->first_ns;
    double ends = cell->ends - (double)(int64_t)(cell->first_end_ns - origin_ns);
    visits.scatter_ns = (float)sqrt(fmax(0, squares - steady * steady / count));
    visits.mean_end_ns = origin_ns + (uint64_t)llround(ends / count);
    return visits;
}

void gp_share_weights(struct gp_place_tally *tally)
{
    join_numbered(tally);
    for (size_t i = 0; i < tally->cells.count; i++) {
        const struct cell *cell = &tally->cells.items[i];
        uint64_t key = key_of(cell->kind, cell->name);
        if (cell->total_ns > gp_table_get(&tally->names->weights, key))
            gp_table_put(&tally->names->weights, key, cell->total_ns);
    }
}

struct gp_places gp_end_places(struct gp_place_tally *tally)
{
    thin_out(tally, 1);
    struct gp_places places = tally->places;
    places.count = tally->cells.count;
    places.visits = gp_allocate(places.count * sizeof *places.visits);
    for (size_t i = 0; i < places.count; i++)
        places.visits[i] = visits_of(&tally->cells.items[i], tally->origin_ns);
    free(tally->cells.items);
    gp_table_free(&tally->index);
    free(tally);
    return places;
}
