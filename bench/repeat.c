/* bench-repeat SOURCE TARGET EVENTS [RANKS RANKS_PER_HOST]: makes a long recording by repeating a
 * real one. Each round has its own jitter, the work is spread over 8 streams, and it completes late
 * and out of order. With ranks, each has a run and a device of its own and its share of the events;
 * for speed, those past the first 32 have the blocks of one of these. */
#include <inttypes.h>
#include <stdio.h>

#include "reader/reader.h"
#include "support/message.h"
#include "synthetic.h"

#define STREAMS 8
#define IN_FLIGHT 2048
#define JITTER_NS 512
#define DISTINCT_RANKS 32

struct host_event {
    uint64_t ns;
    uint64_t launch;
    struct gp_record_head head;
    const char *text;
    uint32_t thread;
};

struct device_event {
    uint64_t ns;
    uint64_t fields[GP_MAX_FIELDS];
    struct gp_work what;
};

struct thread {
    struct lane lane;
    uint64_t ns;
};

struct definition {
    enum gp_definition_type type;
    struct gp_bytes body;
};

static GP_ARRAY(struct host_event) host_events;
static GP_ARRAY(struct device_event) device_events;
static GP_ARRAY(struct thread) threads;
static GP_ARRAY(struct definition) definitions; /* by id */
static struct lane device_lane = {.type = GP_CHUNK_FOREIGN};
static struct device_event in_flight[IN_FLIGHT];
static uint64_t rows, last_launch;

static uint64_t chance(uint64_t limit)
{
    static uint64_t count;
    return gp_mix(gp_mix(0, ++count), 0) % limit;
}

static uint32_t define(enum gp_definition_type type, struct gp_name name, const void *head,
                       size_t head_size)
{
    uint32_t id = GP_FIRST_NAME_ID + name.id;
    struct definition *definition = GP_AT(definitions, id);
    if (!definition->body.count) {
        definition->type = type;
        gp_bytes_add(&definition->body, head, head_size);
        gp_bytes_add(&definition->body, name.text, name.size + 1);
    }
    return id;
}

static void add_span(const struct gp_span *span, struct host_event begin, enum gp_record_kind end)
{
    begin.ns = span->begin_ns;
    begin.thread = span->thread->index;
    *GP_APPEND(host_events) = begin;
    *GP_APPEND(host_events) =
        (struct host_event){.ns = span->end_ns, .head.kind = end, .thread = begin.thread};
    rows++;
}

static void take_call(void *unused, const struct gp_call_row *row)
{
    (void)unused;
    struct gp_function_definition function = {row->api, (uint8_t)row->function_flags, 0};
    uint32_t id = define(GP_DEFINE_FUNCTION, row->name, &function, sizeof function);
    add_span(&row->span,
             (struct host_event){.launch = row->launches ? row->correlation : 0,
                                 .head = {GP_RECORD_CALL, 0, 0, id}},
             GP_RECORD_RETURN);
    last_launch = GP_MAX(last_launch, row->correlation);
}

static void take_range(void *unused, const struct gp_range_row *row)
{
    (void)unused;
    if (row->span.nests && !row->is_mark && row->name.id)
        add_span(&row->span,
                 (struct host_event){.head = {GP_RECORD_PUSH, 0, (uint16_t)row->name.size, 0},
                                     .text = row->name.text},
                 GP_RECORD_POP);
}

static void take_work(void *unused, const struct gp_work_row *row)
{
    (void)unused;
    if (!row->timed || !row->launch.correlation)
        return;
    struct device_event event = {
        row->begin_ns, {row->launch.correlation, row->end_ns - row->begin_ns}, *row->what};
    event.what.name = row->symbol.id ? define(GP_DEFINE_NAME, row->symbol, "", 0) : 0;
    *GP_APPEND(device_events) = event;
    rows++;
}

static int by_time(const void *left, const void *right)
{
    const struct host_event *a = left, *b = right;
    return GP_COMPARE(a->ns, b->ns);
}

static void complete(struct device_event *event)
{
    if (event->ns)
        add_record(&device_lane, (struct gp_record_head){GP_RECORD_WORK, 0, sizeof event->what, 0},
                   event->ns, event->fields, &event->what);
}

static void play_round(uint64_t shift_ns, uint64_t shift_launch)
{
    for (size_t i = 0; i < host_events.count; i++) {
        const struct host_event *event = &host_events.items[i];
        struct thread *thread = GP_AT(threads, event->thread);
        uint64_t ns = event->ns + shift_ns + chance(JITTER_NS);
        thread->ns = GP_MAX(ns, thread->ns + 1);
        if (!thread->lane.type) {
            thread->lane = (struct lane){.type = GP_CHUNK_THREAD, .writer = event->thread};
            add_record(&thread->lane,
                       (struct gp_record_head){GP_RECORD_THREAD, 0, 0, event->thread + 1},
                       thread->ns, NULL, NULL);
        }
        add_record(&thread->lane, event->head, thread->ns,
                   &(uint64_t){event->launch ? event->launch + shift_launch : 0}, event->text);
    }
    for (size_t i = 0; i < device_events.count; i++) {
        struct device_event *event = &in_flight[chance(IN_FLIGHT)];
        complete(event);
        *event = device_events.items[i];
        event->ns += shift_ns + JITTER_NS + chance(JITTER_NS);
        event->fields[0] += shift_launch;
        event->fields[1] += chance(event->fields[1] / 16 + 1);
        event->what.stream = (uint32_t)(event->fields[0] % STREAMS);
    }
}

static void play(uint64_t rounds, uint64_t first_ns, uint64_t length_ns)
{
    for (uint64_t round = 0; round < rounds; round++)
        play_round(round * length_ns + 1 - first_ns, round * last_launch);
    for (size_t i = 0; i < IN_FLIGHT; i++)
        complete(&in_flight[i]);
    memset(in_flight, 0, sizeof in_flight);
    flush_lane(&device_lane);
    device_lane.sequence = 0;
    for (size_t i = 0; i < threads.count; i++) {
        flush_lane(&threads.items[i].lane);
        free(threads.items[i].lane.data.items);
        threads.items[i] = (struct thread){0};
    }
}

static void add_definitions(const struct gp_catalog *source, int32_t place_on_host)
{
    for (size_t id = 0; id < definitions.count; id++) {
        const struct definition *definition = &definitions.items[id];
        if (definition->body.count)
            add_definition(definition->type, id, definition->body.items, definition->body.count);
    }
    for (size_t i = 0; i < source->device_count; i++) {
        const struct gp_device *device = source->devices[i];
        struct gp_bytes body = {0};
        gp_bytes_print(&body, "%s%c%s-%" PRId32, device->name, 0, device->identity, place_on_host);
        add_definition(GP_DEFINE_DEVICE, gp_device_key(device->api, device->number), body.items,
                       body.count + 1);
        free(body.items);
    }
}

/* A round is not divided, so some ranks get one more than others. */
static uint64_t rounds_of(int32_t rank, int32_t processes, uint64_t events)
{
    uint64_t distinct = (uint64_t)GP_MIN(processes, DISTINCT_RANKS);
    uint64_t turn = (uint64_t)rank % distinct, rows_of_all = rows * (uint64_t)processes;
    uint64_t of_distinct = (events * distinct + rows_of_all - 1) / rows_of_all;
    return GP_MAX((turn + 1) * of_distinct / distinct - turn * of_distinct / distinct, 1);
}

int main(int argc, char **argv)
{
    int32_t rank_count = argc == 6 ? (int32_t)strtol(argv[4], NULL, 10) : 0;
    int32_t per_host = argc == 6 ? (int32_t)strtol(argv[5], NULL, 10) : 1;
    if ((argc != 4 && rank_count < 1) || per_host < 1)
        gp_fatal("usage: bench-repeat SOURCE TARGET EVENTS [RANKS RANKS_PER_HOST]");
    struct gp_reader *reader = gp_reader_open(argv[1]);
    if (!reader)
        return GP_EXIT_BAD_INPUT;
    gp_reader_read(reader,
                   &(struct gp_visitor){.call = take_call, .range = take_range, .work = take_work});
    if (!host_events.count)
        gp_fatal("%s has no events to repeat", argv[1]);
    qsort(host_events.items, host_events.count, sizeof *host_events.items, by_time);
    uint64_t first_ns = host_events.items[0].ns;
    uint64_t length_ns = gp_reader_catalog(reader)->end_ns - first_ns + GP_NS_PER_MS;
    int32_t processes = GP_MAX(rank_count, 1);
    uint64_t wanted = strtoull(argv[3], NULL, 10), events = 0;
    static struct blocks played[DISTINCT_RANKS];
    begin_recording(argv[2]);
    for (int32_t rank = 0; rank < processes; rank++) {
        uint64_t rounds = rounds_of(rank, processes, wanted);
        events += rounds * rows;
        begin_process((struct role){rank, rank_count, rank / per_host});
        if (rank >= DISTINCT_RANKS)
            repeat_blocks(&played[rank % DISTINCT_RANKS]);
        else
            play(rounds, first_ns, length_ns);
        if (rank < DISTINCT_RANKS && rank + DISTINCT_RANKS < processes)
            played[rank] = copy_blocks();
        add_definitions(gp_reader_catalog(reader), rank % per_host);
        end_process(rounds * length_ns);
    }
    gp_reader_close(reader);
    printf("%" PRIu64 "\n", events);
    return 0;
}
