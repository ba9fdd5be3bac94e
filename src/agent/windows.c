/* The SWITCH records. They have a chunk of their own, so a reader finds them before the events. */
#include "agent/windows.h"

#include "agent/spool.h"
#include "format/windows.h"

#define LAUNCHES_PER_LOOK 64 /* at the clock */
#define COUNTS_PERIOD_NS (GP_NS_PER_S / 2)

static struct own_switches {
    _Atomic uint64_t edge_ns;
    _Atomic uint64_t launches[2]; /* by whether they were traced */
    _Atomic uint32_t latest_edge; /* GP_SWITCH_TRACES, GP_SWITCH_SKIPS, or 0 before any launch */
    uint64_t recorded_position;   /* plus 1 */
    struct gp_chunk *chunk;
    uint64_t sequence;
} * _Atomic own;

/* Needs the lock. */
static bool has_own_pages(void)
{
    if (!own)
        own = gp_map_own_pages(sizeof *own);
    return own;
}

static void record_switch(enum gp_switch_subject subject, uint64_t ns, uint64_t first,
                          uint64_t second)
{
    size_t size = gp_record_size(GP_RECORD_SWITCH, 0);
    struct gp_chunk *chunk = own->chunk;
    if (!chunk || gp_chunk_capacity(1) - chunk->used < size) {
        if (chunk)
            gp_seal_chunk(chunk);
        /* Without room, events are being counted as lost; the next record has all the counts. */
        enum gp_loss_cause ignored;
        struct gp_chunk_request request = {GP_CHUNK_SWITCHES, 1, 0, own->sequence++};
        if (!(chunk = own->chunk = gp_open_chunk(request, &ignored)))
            return;
    }
    struct gp_record *record = (struct gp_record *)(chunk->data + chunk->used);
    *record = (struct gp_record){{GP_RECORD_SWITCH, 0, 0, subject}, ns};
    record->fields[0] = first;
    record->fields[1] = second;
    chunk->used += (uint32_t)size;
}

void gp_record_own_position(uint64_t since_ns)
{
    uint32_t position = gp_agent.own_position;
    if (position == GP_NO_POSITION || !has_own_pages() || own->recorded_position == position + 1)
        return;
    own->recorded_position = position + 1;
    record_switch(GP_SWITCH_OWN, since_ns ? since_ns : gp_agent.own->begin_ns, position, 0);
}

static void record_edge(enum gp_switch_subject edge)
{
    own->latest_edge = edge;
    own->edge_ns = gp_boot_ns();
    record_switch(edge, own->edge_ns, own->launches[true], own->launches[false]);
}

__attribute__((destructor)) static void record_last_counts(void)
{
    if (!own || !own->latest_edge)
        return;
    struct gp_guard guard;
    gp_lock(&guard); /* no signal handler runs in a thread that has it */
    record_edge(GP_SWITCH_SKIPS);
    gp_unlock(&guard);
}

GP_COLD static bool pass_edge(enum gp_switch_subject edge)
{
    if (!gp_attach())
        return false;
    struct gp_guard guard;
    gp_lock(&guard);
    bool can_count = has_own_pages(), is_first = can_count && !own->latest_edge;
    if (can_count && own->latest_edge != edge)
        record_edge(edge);
    gp_unlock(&guard);
    if (is_first)
        gp_before_image_ends(record_last_counts);
    return can_count;
}

/* So that a kill or a snapshot misses few. */
__attribute__((noinline)) static void record_counts_if_due(void)
{
    if (gp_boot_ns() - own->edge_ns < COUNTS_PERIOD_NS)
        return;
    struct gp_guard guard;
    gp_lock(&guard);
    record_edge(own->latest_edge);
    gp_unlock(&guard);
}

GP_HOT void gp_count_launch(bool is_traced)
{
    enum gp_switch_subject edge = is_traced ? GP_SWITCH_TRACES : GP_SWITCH_SKIPS;
    if (GP_UNLIKELY(!own || own->latest_edge != edge) && !pass_edge(edge))
        return;
    uint64_t before = atomic_fetch_add_explicit(&own->launches[is_traced], 1, memory_order_relaxed);
    if (!is_traced && GP_UNLIKELY((before + 1) % LAUNCHES_PER_LOOK == 0))
        record_counts_if_due();
}
