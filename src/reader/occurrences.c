#include "reader/occurrences.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/hash.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/output.h"
#include "support/sorter.h"
#include "support/table.h"

#define SORT_MEMORY (16 << 20)
#define NAMES_SHOWN 5

struct stretch {
    uint64_t begin_ns;
    uint64_t end_ns;
};

/* In order, and apart. */
struct gp_stretches {
    struct stretch *items;
    size_t count;
    size_t capacity;
};

struct gp_occurrences {
    struct gp_table by_process;
    GP_ARRAY(char *) complaints; /* by choice */
};

struct search {
    const struct gp_range_choice *choices;
    size_t count;
    struct gp_sorter *found; /* by process, begin and choice; a record is the end */
    uint64_t *most;          /* occurrences of each choice's name in one process */
    GP_ARRAY(struct gp_name) other_names;
};

/* An index would not do: a recording that is being made gains and loses processes. */
static uint64_t key_of(const struct gp_process *process)
{
    uint64_t numbers[] = {process->pid, (uint64_t)process->rank, process->exec_count};
    return gp_hash(gp_hash(0, process->host, strlen(process->host)), numbers, sizeof numbers);
}

static void note_other_name(struct search *search, struct gp_name name)
{
    for (size_t i = 0; i < search->other_names.count; i++)
        if (search->other_names.items[i].id == name.id)
            return;
    *GP_APPEND(search->other_names) = name;
}

static bool matches(const char *wanted, const char *name)
{
    size_t size = strlen(wanted);
    return wanted[size - 1] == '*' ? !strncmp(wanted, name, size - 1) : !strcmp(wanted, name);
}

static void take_range(void *context, const struct gp_range_row *row)
{
    struct search *search = context;
    if (row->is_mark)
        return;
    if (row->name.id && search->other_names.count <= NAMES_SHOWN)
        note_other_name(search, row->name);
    const struct gp_span *span = &row->span;
    for (size_t i = 0; i < search->count; i++) {
        if (!matches(search->choices[i].name, row->name.text))
            continue;
        struct gp_sort_key key = {{span->thread->process->index, span->begin_ns, i}};
        *(uint64_t *)gp_sorter_add(search->found, key, sizeof(uint64_t)) =
            GP_MAX(span->end_ns, span->begin_ns + 1);
    }
}

static void add_stretch(struct gp_stretches *stretches, struct stretch stretch)
{
    if (!stretches->count || stretch.begin_ns > stretches->items[stretches->count - 1].end_ns)
        *GP_APPEND(*stretches) = stretch;
    struct stretch *last = &stretches->items[stretches->count - 1];
    last->end_ns = GP_MAX(last->end_ns, stretch.end_ns);
}

static void keep_chosen(struct search *search, const struct gp_catalog *catalog,
                        struct gp_occurrences *occurrences)
{
    uint64_t *seen = gp_allocate(search->count * sizeof *seen), index = UINT64_MAX;
    struct gp_stretches *stretches = NULL;
    for (struct gp_sorted record; gp_sorter_next(search->found, &record);) {
        if (!stretches || record.key.parts[0] != index) {
            index = record.key.parts[0];
            memset(seen, 0, search->count * sizeof *seen);
            uint64_t key = key_of(catalog->processes[index]);
            stretches = gp_table_get_pointer(&occurrences->by_process, key);
            stretches = stretches ? stretches : gp_allocate(sizeof *stretches);
            gp_table_put(&occurrences->by_process, key, (uintptr_t)stretches);
        }
        size_t i = record.key.parts[2];
        seen[i]++;
        search->most[i] = GP_MAX(search->most[i], seen[i]);
        if (seen[i] >= search->choices[i].first && seen[i] <= search->choices[i].last)
            add_stretch(stretches,
                        (struct stretch){record.key.parts[1], *(const uint64_t *)record.data});
    }
    free(seen);
}

static char *complain(const struct search *search, size_t which)
{
    const struct gp_range_choice *choice = &search->choices[which];
    if (search->most[which])
        return gp_format("'%s' occurs at most %" PRIu64 " time%s in a process, so there is no "
                         "number %" PRIu64,
                         choice->name, search->most[which], gp_plural(search->most[which]),
                         choice->first);
    struct gp_bytes list = {0};
    for (size_t i = 0; i < GP_MIN(search->other_names.count, NAMES_SHOWN); i++) {
        struct gp_name name = search->other_names.items[i];
        gp_bytes_print(&list, "%s'", i ? ", " : "there are ");
        gp_add_printable(&list, name.text, name.size);
        gp_bytes_print(&list, "'");
    }
    char *text = gp_format(
        "no range is named '%s'; %s%s", choice->name,
        list.count ? (const char *)list.items : "there are no ranges",
        search->other_names.count > NAMES_SHOWN ? " and more, which 'gpuprof report' lists" : "");
    free(list.items);
    return text;
}

struct gp_occurrences *gp_find_occurrences(struct gp_reader *reader,
                                           const struct gp_range_choice *choices, size_t count)
{
    struct search search = {choices, count, gp_sorter_open(SORT_MEMORY),
                            .most = gp_allocate(count * sizeof *search.most)};
    gp_reader_read(reader, &(struct gp_visitor){.context = &search, .range = take_range});
    struct gp_occurrences *occurrences = gp_allocate(sizeof *occurrences);
    keep_chosen(&search, gp_reader_catalog(reader), occurrences);
    for (size_t i = 0; i < count; i++)
        *GP_APPEND(occurrences->complaints) =
            search.most[i] < choices[i].first ? complain(&search, i) : NULL;
    gp_sorter_close(search.found);
    free(search.most);
    free(search.other_names.items);
    return occurrences;
}

const char *gp_why_unmatched(const struct gp_occurrences *occurrences, size_t choice)
{
    return occurrences->complaints.items[choice];
}

const struct gp_stretches *gp_stretches_of(const struct gp_occurrences *occurrences,
                                           const struct gp_process *process)
{
    static const struct gp_stretches none;
    const struct gp_stretches *found =
        gp_table_get_pointer(&occurrences->by_process, key_of(process));
    return found ? found : &none;
}

bool gp_stretches_meet(const struct gp_stretches *stretches, uint64_t begin_ns, uint64_t end_ns)
{
    size_t low = 0, high = stretches->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stretches->items[middle].end_ns <= begin_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < stretches->count && stretches->items[low].begin_ns <= end_ns;
}

void gp_occurrences_free(struct gp_occurrences *occurrences)
{
    if (!occurrences)
        return;
    for (size_t i = 0; i < occurrences->by_process.capacity; i++) {
        struct gp_stretches *stretches = (void *)(uintptr_t)occurrences->by_process.slots[i].value;
        if (stretches)
            free(stretches->items);
        free(stretches);
    }
    for (size_t i = 0; i < occurrences->complaints.count; i++)
        free(occurrences->complaints.items[i]);
    free(occurrences->complaints.items);
    gp_table_free(&occurrences->by_process);
    free(occurrences);
}
