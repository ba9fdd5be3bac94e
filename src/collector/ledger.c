#include "collector/ledger.h"

#include <stdlib.h>

#include "format/records.h"

/* What passes these is still counted, but not carried over. */
#define MAX_SPANS 128 /* of a thread, as in the chunks themselves */
#define MAX_RANGES 1024
#define MAX_LAUNCHES 65536
#define MAX_THREAD_NAMES 1024
#define MAX_EARLY_ENDS 8192

struct lane {
    struct gp_position position;
    uint32_t tid; /* 0 between threads */
    struct gp_record *thread;
    struct gp_bytes spans; /* their records, outermost first */
    uint32_t offsets[MAX_SPANS];
    uint32_t depth;
    uint32_t untracked;
    bool follows_gap;
};

struct half {
    uint32_t writer;
    uint32_t tid;
    uint32_t sweep;
    uint32_t is_end;
    uint64_t record[];
};

static size_t size_of(const struct gp_record *record)
{
    return gp_record_size(record->head.kind, record->head.blob_size);
}

static struct gp_record *copy_of(const struct gp_record *record)
{
    return memcpy(gp_resize(NULL, size_of(record)), record, size_of(record));
}

static void *value_at(const struct gp_table *table, size_t slot)
{
    return (void *)(uintptr_t)table->slots[slot].value;
}

static struct gp_record *span_at(const struct lane *lane, size_t index)
{
    return (void *)(lane->spans.items + lane->offsets[index]);
}

static void forget_spans(struct lane *lane)
{
    lane->depth = lane->untracked = 0;
    lane->spans.count = 0;
}

static void begin_span(struct lane *lane, const struct gp_record *record)
{
    if (lane->depth == MAX_SPANS) {
        lane->untracked++;
        return;
    }
    lane->offsets[lane->depth] = (uint32_t)lane->spans.count;
    gp_bytes_add(&lane->spans, record, size_of(record));
    span_at(lane, lane->depth++)->head.flags = 0;
}

static void end_span(struct lane *lane, struct gp_record_head end)
{
    if (lane->untracked) {
        lane->untracked--;
        return;
    }
    for (size_t i = lane->depth; i--;) {
        struct gp_record *span = span_at(lane, i);
        bool is_call = span->head.kind == GP_RECORD_CALL;
        if (end.kind == GP_RECORD_RETURN ? !is_call : is_call || span->head.subject != end.subject)
            continue;
        uint32_t size = (uint32_t)size_of(span);
        lane->spans.count -= size;
        if (i < --lane->depth)
            memmove(span, (uint8_t *)span + size, lane->spans.count - lane->offsets[i]);
        for (; i < lane->depth; i++)
            lane->offsets[i] = lane->offsets[i + 1] - size;
        return;
    }
}

static void add_half(struct gp_ledger *ledger, const struct lane *lane,
                     const struct gp_record *record, bool is_end)
{
    bool is_work = record->head.kind == GP_RECORD_WORK;
    struct gp_halves *halves = is_work ? &ledger->launches : &ledger->ranges;
    uint64_t id = record->fields[0];
    struct half *half = gp_table_get_pointer(&halves->by_id, id);
    if (half && half->is_end != is_end) {
        halves->begun -= is_end;
        gp_table_remove(&halves->by_id, id);
        free(half);
        return;
    }
    if (half || (!is_end && halves->begun == (is_work ? MAX_LAUNCHES : MAX_RANGES)))
        return;
    size_t size = is_end ? gp_record_size(record->head.kind, 0) : size_of(record);
    half = gp_resize(NULL, sizeof *half + size);
    *half = (struct half){is_work ? 0 : lane->position.writer, is_work ? 0 : lane->tid,
                          ledger->sweeps, is_end};
    struct gp_record *copy = memcpy(half->record, record, size);
    if (is_end)
        copy->head.blob_size = 0;
    if (is_end && is_work)
        *copy = (struct gp_record){{GP_RECORD_WORK, GP_FLAG_CANCELLED | GP_FLAG_CARRIED, 0, 0}, 0};
    gp_table_put(&halves->by_id, id, (uintptr_t)half);
    halves->begun += !is_end;
    ledger->early_ends += is_end;
}

/* NULL takes the name away. */
static void name_thread(struct gp_ledger *ledger, uint32_t tid, const struct gp_record *name)
{
    void *old = gp_table_get_pointer(&ledger->thread_names, tid);
    if (old)
        gp_table_remove(&ledger->thread_names, tid);
    free(old);
    if (name && ledger->thread_names.count < MAX_THREAD_NAMES)
        gp_table_put(&ledger->thread_names, tid, (uintptr_t)copy_of(name));
}

static void change_thread(struct gp_ledger *ledger, struct lane *lane,
                          const struct gp_record *record)
{
    if (!(record->head.flags & GP_FLAG_CARRIED) || record->head.subject != lane->tid) {
        forget_spans(lane);
        name_thread(ledger, lane->tid, NULL);
    }
    lane->tid = record->head.kind == GP_RECORD_THREAD ? record->head.subject : 0;
    free(lane->thread);
    lane->thread = copy_of(record);
}

static void add_thread_record(struct gp_ledger *ledger, struct lane *lane,
                              const struct gp_record *record)
{
    struct gp_record_head head = record->head;
    switch (head.kind) {
    case GP_RECORD_PUSH:
    case GP_RECORD_CALL:
        ledger->events += !(head.flags & GP_FLAG_CARRIED);
        if (!(head.flags & GP_FLAG_CARRIED) || lane->follows_gap)
            begin_span(lane, record);
        break;
    case GP_RECORD_POP:
    case GP_RECORD_RETURN:
        end_span(lane, head);
        break;
    case GP_RECORD_MARK:
        ledger->events++;
        break;
    case GP_RECORD_START:
    case GP_RECORD_STOP:
        ledger->events += head.kind == GP_RECORD_START;
        add_half(ledger, lane, record, head.kind == GP_RECORD_STOP);
        break;
    case GP_RECORD_WORK:
        if (record->fields[0])
            add_half(ledger, lane, record, head.flags & GP_FLAG_CANCELLED);
        break;
    case GP_RECORD_THREAD:
    case GP_RECORD_THREAD_END:
        change_thread(ledger, lane, record);
        break;
    case GP_RECORD_THREAD_NAME:
        name_thread(ledger, head.subject, record);
        break;
    case GP_RECORD_OPEN_SPANS:
        if (lane->follows_gap)
            lane->untracked = head.subject - GP_MIN(head.subject, lane->depth);
        lane->follows_gap = false;
        break;
    default:
        break;
    }
}

/* Returns when it ended. */
static uint64_t add_other_record(struct gp_ledger *ledger, const struct gp_record *record)
{
    struct gp_record_head head = record->head;
    ledger->samples += head.kind == GP_RECORD_PC_SAMPLE || head.kind == GP_RECORD_HOST_SAMPLE;
    if (head.kind == GP_RECORD_SWITCH && head.subject < GP_COUNT_OF(ledger->switches) &&
        !head.blob_size)
        memcpy(ledger->switches[head.subject], record, size_of(record));
    if (head.kind != GP_RECORD_WORK || head.blob_size < sizeof(struct gp_work))
        return record->time;
    const struct gp_work *work = (const void *)&record->fields[2];
    ledger->events += work->work_class != GP_WORK_SAMPLE;
    if (record->fields[0] && !(work->flags & GP_WORK_UNANNOUNCED))
        add_half(ledger, NULL, record, true);
    return record->time + record->fields[1];
}

static struct lane *advance_lane(struct gp_ledger *ledger, const struct gp_block *block)
{
    uint64_t key = (uint64_t)block->type << 32 | block->writer;
    struct lane *lane = gp_table_get_pointer(&ledger->lanes, key);
    if (!lane) {
        lane = gp_allocate(sizeof *lane);
        gp_table_put(&ledger->lanes, key, (uintptr_t)lane);
    }
    if (block->sequence != lane->position.sequence) {
        forget_spans(lane);
        lane->follows_gap = true;
        struct gp_doubt *doubt = &ledger->doubt;
        if (!doubt->until_ticks)
            doubt->first_sweep = ledger->sweeps - (ledger->sweeps > 0);
        doubt->last_sweep = ledger->sweeps + 1;
        doubt->until_ticks = GP_MAX(doubt->until_ticks, block->clocks.ticks);
    }
    bool is_last = block->flags & GP_BLOCK_LAST;
    lane->position = (struct gp_position){block->type, block->writer, block->sequence + is_last,
                                          is_last ? 0 : block->first_record + block->record_count};
    return lane;
}

void gp_ledger_add(struct gp_ledger *ledger, const struct gp_block *block, const uint8_t *records,
                   size_t size)
{
    bool is_foreign = block->type == GP_CHUNK_FOREIGN, is_thread = block->type == GP_CHUNK_THREAD;
    struct lane *lane = is_foreign ? NULL : advance_lane(ledger, block);
    uint64_t latest = block->last_time;
    for (size_t offset = 0, i = 0; offset < size && i < block->record_count; i++) {
        const struct gp_record *record = (const void *)(records + offset);
        offset += size_of(record);
        if (is_thread) {
            add_thread_record(ledger, lane, record);
        } else {
            uint64_t end = add_other_record(ledger, record);
            latest = GP_MAX(latest, end);
        }
    }
    uint64_t *known = is_thread || is_foreign ? &ledger->latest.ticks : &ledger->latest.ns;
    *known = GP_MAX(*known, latest);
}

static bool is_stale(const struct gp_ledger *ledger, const struct half *half)
{
    if (half->is_end)
        return half->sweep != ledger->sweeps;
    const struct gp_record *record = (const void *)half->record;
    return half->sweep >= ledger->doubt.first_sweep && record->time < ledger->doubt.until_ticks;
}

static void sweep_halves(const struct gp_ledger *ledger, struct gp_halves *halves)
{
    struct gp_halves kept = {0};
    for (size_t i = 0; i < halves->by_id.capacity; i++) {
        struct half *half = value_at(&halves->by_id, i);
        if (half && !is_stale(ledger, half)) {
            gp_table_put(&kept.by_id, halves->by_id.slots[i].key, (uintptr_t)half);
            kept.begun += !half->is_end;
        } else {
            free(half);
        }
    }
    gp_table_free(&halves->by_id);
    *halves = kept;
}

void gp_ledger_sweep(struct gp_ledger *ledger)
{
    sweep_halves(ledger, &ledger->launches);
    sweep_halves(ledger, &ledger->ranges);
    if (ledger->sweeps++ >= ledger->doubt.last_sweep)
        ledger->doubt.until_ticks = 0;
    ledger->early_ends = 0;
}

bool gp_ledger_needs_sweep(const struct gp_ledger *ledger)
{
    return ledger->early_ends > MAX_EARLY_ENDS &&
           ledger->launches.by_id.count + ledger->ranges.by_id.count >
               ledger->launches.begun + ledger->ranges.begun + MAX_EARLY_ENDS;
}

uint64_t gp_ledger_positions(const struct gp_ledger *ledger, struct gp_bytes *positions)
{
    uint64_t carried = ledger->ranges.begun;
    for (size_t i = 0; i < ledger->lanes.capacity; i++) {
        const struct lane *lane = value_at(&ledger->lanes, i);
        if (lane) {
            gp_bytes_add(positions, &lane->position, sizeof lane->position);
            carried += lane->depth;
        }
    }
    return ledger->events - GP_MIN(ledger->events, carried);
}

/* A record to be carried over. Launches are of writer 0, which has no thread. */
struct item {
    uint32_t writer;
    uint32_t tid;
    uint64_t turn;
    const struct gp_record *record; /* NULL for the OPEN_SPANS that ends a live thread's */
};

struct items {
    struct item *items;
    size_t count;
    size_t capacity;
};

static int by_writer(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return a->writer != b->writer ? GP_COMPARE(a->writer, b->writer) : GP_COMPARE(a->turn, b->turn);
}

static void list_halves(const struct gp_halves *halves, struct items *items)
{
    for (size_t i = 0; i < halves->by_id.capacity; i++) {
        const struct half *half = value_at(&halves->by_id, i);
        const struct gp_record *record = half ? (const void *)half->record : NULL;
        if (half)
            *GP_APPEND(*items) = (struct item){
                half->writer, half->tid, half->writer ? record->time : record->fields[0], record};
    }
}

static void list_thread(const struct gp_ledger *ledger, const struct lane *lane,
                        struct items *items)
{
    struct item item = {lane->position.writer, lane->tid, 0, NULL};
    for (size_t i = 0; i < lane->depth; i++) {
        item.record = span_at(lane, i);
        item.turn = GP_MAX(item.turn + 1, item.record->time);
        *GP_APPEND(*items) = item;
    }
    const struct gp_record *name = gp_table_get_pointer(&ledger->thread_names, lane->tid);
    if (name)
        *GP_APPEND(*items) = (struct item){item.writer, item.tid, UINT64_MAX - 1, name};
    *GP_APPEND(*items) = (struct item){item.writer, item.tid, UINT64_MAX, NULL};
}

static void add_head(struct gp_bytes *records, enum gp_record_kind kind, uint32_t subject)
{
    gp_bytes_add(records, &(struct gp_record){{kind, 0, 0, subject}, 0}, sizeof(struct gp_record));
}

/* Of the writer of the first item. Returns the item after them. */
static const struct item *add_items(const struct lane *lane, const struct item *item,
                                    const struct item *end, struct gp_bytes *records)
{
    for (uint32_t writer = item->writer, tid = 0; item < end && item->writer == writer; item++) {
        if (item->tid != tid)
            add_head(records, GP_RECORD_THREAD, item->tid);
        tid = item->tid;
        if (item->record) {
            gp_bytes_add(records, item->record, size_of(item->record));
        } else if (lane) {
            size_t offset = records->count;
            gp_bytes_add(records, lane->thread, size_of(lane->thread)); /* for its name */
            records->items[offset + offsetof(struct gp_record_head, flags)] = GP_FLAG_CARRIED;
            add_head(records, GP_RECORD_OPEN_SPANS, lane->depth + lane->untracked);
        }
    }
    return item;
}

static int by_time(const void *left, const void *right)
{
    return GP_COMPARE(((const struct gp_record *)left)->time,
                      ((const struct gp_record *)right)->time);
}

static void add_switches(const struct gp_ledger *ledger, struct gp_bytes *records)
{
    for (size_t i = 0; i < GP_COUNT_OF(ledger->switches); i++)
        if (ledger->switches[i][0])
            gp_bytes_add(records, ledger->switches[i], sizeof ledger->switches[i]);
    if (records->count)
        qsort(records->items, records->count / sizeof *ledger->switches, sizeof *ledger->switches,
              by_time);
}

bool gp_ledger_carry(const struct gp_ledger *ledger, gp_carried_taker *take, void *context)
{
    struct items items = {0};
    list_halves(&ledger->launches, &items);
    list_halves(&ledger->ranges, &items);
    for (size_t i = 0; i < ledger->lanes.capacity; i++) {
        const struct lane *lane = value_at(&ledger->lanes, i);
        if (lane && lane->tid)
            list_thread(ledger, lane, &items);
    }
    if (items.count)
        qsort(items.items, items.count, sizeof *items.items, by_writer);
    struct gp_bytes records = {0};
    add_switches(ledger, &records);
    bool is_taken =
        !records.count || take(context, (struct gp_block){.type = GP_CHUNK_SWITCHES}, &records);
    for (size_t i = 0; is_taken && i < items.count;) {
        struct gp_block block = {.type = GP_CHUNK_THREAD, .writer = items.items[i].writer};
        const struct lane *lane =
            gp_table_get_pointer(&ledger->lanes, (uint64_t)block.type << 32 | block.writer);
        if (lane) {
            block.sequence = lane->position.sequence;
            block.first_record = (uint32_t)lane->position.record;
        }
        records.count = 0;
        i = (size_t)(add_items(lane, &items.items[i], items.items + items.count, &records) -
                     items.items);
        is_taken = take(context, block, &records);
    }
    free(records.items);
    free(items.items);
    return is_taken;
}

static void free_values(struct gp_table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(value_at(table, i));
    gp_table_free(table);
}

void gp_ledger_free(struct gp_ledger *ledger)
{
    for (size_t i = 0; i < ledger->lanes.capacity; i++) {
        const struct lane *lane = value_at(&ledger->lanes, i);
        if (lane) {
            free(lane->thread);
            free(lane->spans.items);
        }
    }
    free_values(&ledger->lanes);
    free_values(&ledger->launches.by_id);
    free_values(&ledger->ranges.by_id);
    free_values(&ledger->thread_names);
}
