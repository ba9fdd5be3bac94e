/* The slow paths of a writer: a thread's start and end, a full chunk, unusual nesting. */
#include "agent/writer.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "agent/spool.h"
#include "agent/windows.h"

#define RETRY_NS GP_NS_PER_MS
#define THREAD_NAME_SIZE 16

_Thread_local struct gp_writer *gp_thread_writer;

static pthread_key_t exit_key;
static bool has_exit_key;

static void put_thread_record(struct gp_writer *writer, enum gp_record_kind kind, uint8_t flags)
{
    struct gp_record *record = (struct gp_record *)writer->host.next;
    char *name = memset(record->fields, 0, THREAD_NAME_SIZE);
    int saved_errno = errno;
    prctl(PR_GET_NAME, name);
    errno = saved_errno;
    uint16_t size = (uint16_t)strnlen(name, THREAD_NAME_SIZE);
    *record = (struct gp_record){{kind, flags, size, writer->tid}, gp_now()};
    gp_publish(&writer->host, gp_record_size(kind, size));
}

static bool has_room_for_thread_record(const struct gp_writer *writer)
{
    return gp_has_room(&writer->host, gp_record_size(GP_RECORD_THREAD, THREAD_NAME_SIZE));
}

static size_t tracked_span_count(const struct gp_writer *writer)
{
    return (size_t)(writer->top - writer->spans) - (writer->untracked_spans > 0);
}

/* Copies the open spans out of a chunk that is about to go. A copy only ever moves down. */
static void save_open_spans(struct gp_writer *writer)
{
    for (size_t i = 0; i < tracked_span_count(writer); i++) {
        struct gp_open_span *span = &writer->spans[1 + i];
        if (span->key & GP_SPAN_LOST)
            continue;
        struct gp_record_head head = span->record->head;
        head.flags |= GP_FLAG_CARRIED;
        if (head.blob_size > GP_MAX_CARRIED_BLOB)
            head.blob_size = GP_MAX_CARRIED_BLOB;
        struct gp_record *copy =
            memmove(writer->carried[i], span->record, gp_record_size(head.kind, head.blob_size));
        copy->head = head;
        span->record = copy;
    }
}

static void put_preamble(struct gp_writer *writer)
{
    struct gp_lane *lane = &writer->host;
    put_thread_record(writer, GP_RECORD_THREAD, writer->is_announced ? GP_FLAG_CARRIED : 0);
    writer->is_announced = true;
    uint64_t open = writer->untracked_spans;
    for (size_t i = 0; i < tracked_span_count(writer); i++) {
        const struct gp_open_span *span = &writer->spans[1 + i];
        if (span->key & GP_SPAN_LOST)
            continue;
        size_t size = gp_record_size(span->record->head.kind, span->record->head.blob_size);
        memcpy(lane->next, span->record, size);
        gp_publish(lane, size);
        open++;
    }
    *(struct gp_record *)lane->next =
        (struct gp_record){{GP_RECORD_OPEN_SPANS, 0, 0, (uint32_t)open}, gp_now()};
    gp_publish(lane, sizeof(struct gp_record));
}

static void seal_lane(struct gp_writer *writer, struct gp_lane *lane)
{
    if (!lane->chunk)
        return;
    if (lane == &writer->host)
        save_open_spans(writer);
    gp_seal_chunk(lane->chunk);
    lane->chunk = NULL;
    lane->next = lane->limit = NULL;
}

static void open_lane(struct gp_writer *writer, struct gp_lane *lane)
{
    /* A failure uses up a sequence number, which tells the reader that records are missing. */
    enum gp_chunk_type type = lane == &writer->host   ? GP_CHUNK_THREAD
                              : lane == &writer->work ? GP_CHUNK_WORK
                                                      : GP_CHUNK_SAMPLES;
    struct gp_chunk_request request = {type, 1, writer->number, lane->sequence++};
    struct gp_guard guard;
    gp_lock(&guard);
    if (gp_write_definitions(&lane->loss_cause))
        lane->chunk = gp_open_chunk(request, &lane->loss_cause);
    gp_unlock(&guard);
    if (!lane->chunk) {
        lane->retry_ns = gp_boot_ns() + RETRY_NS;
        return;
    }
    if (request.sequence)
        gp_prefault_chunk(lane->chunk);
    lane->retry_ns = 0;
    lane->next = lane->chunk->data;
    lane->limit = lane->next + gp_chunk_capacity(request.units);
    if (lane == &writer->host)
        put_preamble(writer);
}

bool gp_renew_lane(struct gp_writer *writer, struct gp_lane *lane, unsigned events)
{
    seal_lane(writer, lane);
    if (!lane->retry_ns || gp_boot_ns() >= lane->retry_ns)
        open_lane(writer, lane);
    if (!lane->chunk)
        gp_count_loss(lane->loss_cause, events);
    return lane->chunk;
}

void gp_open_span_slowly(struct gp_writer *writer, uint64_t key, const struct gp_record *record)
{
    if (writer->top < &writer->spans[GP_MAX_TRACKED_SPANS]) {
        *++writer->top = (struct gp_open_span){record ? key : key | GP_SPAN_LOST, record};
    } else {
        writer->top = &writer->spans[GP_MAX_TRACKED_SPANS + 1];
        writer->untracked_spans++;
    }
}

bool gp_close_span_slowly(struct gp_writer *writer, uint64_t key)
{
    if (writer->untracked_spans) {
        writer->top -= !--writer->untracked_spans;
        return true;
    }
    struct gp_open_span *span = writer->top;
    while (span > writer->spans && (span->key & ~GP_SPAN_LOST) != key)
        span--;
    if (span == writer->spans)
        return false;
    bool was_recorded = span->key == key;
    memmove(span, span + 1, (size_t)(writer->top-- - span) * sizeof *span);
    return was_recorded;
}

/* The writer keeps its chunks for the next thread, so that short threads cost a few bytes each. */
static void park_writer(void *unused)
{
    (void)unused;
    struct gp_writer *writer = gp_thread_writer;
    if (!writer || writer->state != GP_WRITER_READY)
        return;
    if (!writer->is_leaving) { /* once more, after the program's own destructors */
        writer->is_leaving = true;
        pthread_setspecific(exit_key, writer);
        return;
    }
    struct gp_guard guard;
    gp_lock(&guard);
    if (writer->is_announced && has_room_for_thread_record(writer))
        put_thread_record(writer, GP_RECORD_THREAD_END, 0);
    gp_thread_writer = NULL;
    writer->next_parked = gp_agent.own->parked_writers;
    gp_agent.own->parked_writers = writer;
    gp_unlock(&guard);
}

void gp_watch_thread_exits(void)
{
    has_exit_key = !pthread_key_create(&exit_key, park_writer);
}

void gp_forget_writer(void)
{
    gp_thread_writer = NULL;
}

static struct gp_writer *take_writer(void)
{
    struct gp_own *own = gp_agent.own;
    struct gp_writer *writer = own->parked_writers;
    if (writer) {
        own->parked_writers = writer->next_parked;
        return writer;
    }
    writer = gp_thread_writer ? gp_thread_writer : gp_map_wiped_pages(sizeof *writer);
    if (writer)
        writer->number = ++own->writer_count;
    return writer;
}

static void start_thread(struct gp_writer *writer)
{
    writer->state = GP_WRITER_READY;
    writer->tid = (uint32_t)syscall(SYS_gettid);
    writer->top = writer->spans;
    writer->untracked_spans = 0;
    writer->is_leaving = false;
    writer->is_announced = has_room_for_thread_record(writer);
    if (writer->is_announced)
        put_thread_record(writer, GP_RECORD_THREAD, 0);
    else
        seal_lane(writer, &writer->host);
    if (has_exit_key)
        pthread_setspecific(exit_key, writer);
    gp_thread_writer = writer;
}

struct gp_writer *gp_enter_writer_slowly(unsigned events)
{
    if (!gp_attach())
        return NULL;
    if (gp_thread_writer && gp_thread_writer->state == GP_WRITER_BUSY) {
        gp_count_loss(GP_LOSS_REENTERED, events);
        return NULL;
    }
    struct gp_guard guard;
    gp_lock(&guard);
    struct gp_writer *writer = gp_thread_writer; /* a signal handler may have been here first */
    if ((!writer || writer->state == GP_WRITER_UNSET) && (writer = take_writer()))
        start_thread(writer);
    gp_record_own_position(0); /* a fork may have inherited a pause */
    gp_unlock(&guard);
    if (!writer) {
        gp_count_loss(GP_LOSS_NO_MEMORY, events);
        return NULL;
    }
    writer->state = GP_WRITER_BUSY;
    atomic_signal_fence(memory_order_seq_cst);
    return writer;
}
