/* The events of backend.h, as records. An event counts as lost when its begin is. */
#include "agent/triggers.h"
#include "agent/writer.h"

#define INLINE static inline __attribute__((always_inline))
#define IDS_PER_BLOCK 256

struct event {
    struct gp_record_head head;
    uint64_t id;
    const void *blob;
};

INLINE void fill(struct gp_record *record, struct event event)
{
    unsigned fields = gp_record_field_count(event.head.kind);
    record->head = event.head;
    if (fields > 0)
        record->fields[0] = event.id;
    if (fields > 1)
        record->fields[1] = 0;
    if (event.head.blob_size)
        memcpy(&record->fields[fields], event.blob, event.head.blob_size);
}

INLINE const struct gp_record *put(struct gp_writer *writer, struct event event, unsigned events)
{
    size_t size = gp_record_size(event.head.kind, event.head.blob_size);
    struct gp_record *record = gp_reserve(writer, &writer->host, size, events);
    if (GP_LIKELY(record)) {
        fill(record, event);
        record->time = gp_now();
        gp_publish(&writer->host, size);
    }
    return record;
}

INLINE bool is_marker(enum gp_record_kind kind)
{
    return kind >= GP_RECORD_THREAD_NAME && kind <= GP_RECORD_STOP;
}

INLINE struct gp_writer *enter(enum gp_record_kind kind, unsigned events)
{
    struct gp_writer *writer = gp_enter_writer(events);
    if (is_marker(kind) && GP_UNLIKELY(gp_agent.ignores_markers) && writer) {
        gp_leave_writer(writer);
        return NULL;
    }
    return writer;
}

INLINE bool is_muted(struct event event)
{
    if (event.head.kind == GP_RECORD_WORK || (event.head.kind == GP_RECORD_CALL && event.id))
        return event.id & GP_MUTED_LAUNCH;
    if (event.head.kind == GP_RECORD_THREAD_NAME || event.head.kind == GP_RECORD_STOP)
        return false;
    return (event.head.kind == GP_RECORD_CALL || gp_agent.pauses_markers) && gp_pauses_now();
}

INLINE void record_instant(struct event event, unsigned events)
{
    if (GP_UNLIKELY(is_muted(event)))
        return;
    struct gp_writer *writer = enter(event.head.kind, events);
    if (GP_LIKELY(writer)) {
        put(writer, event, events);
        gp_leave_writer(writer);
    }
}

INLINE void record_begin(struct event event, uint64_t key)
{
    struct gp_writer *writer = enter(event.head.kind, 1);
    if (GP_LIKELY(writer)) {
        gp_open_span(writer, key, GP_UNLIKELY(is_muted(event)) ? NULL : put(writer, event, 1));
        gp_leave_writer(writer);
    }
}

INLINE void record_end(struct gp_record_head head, const void *blob, uint64_t key)
{
    struct gp_writer *writer = enter(head.kind, 0);
    if (GP_UNLIKELY(!writer))
        return;
    /* Room first: a new chunk must still repeat the span that this ends. */
    size_t size = gp_record_size(head.kind, head.blob_size);
    struct gp_record *record = gp_reserve(writer, &writer->host, size, 0);
    if (GP_LIKELY(writer->top->key == key))
        writer->top--;
    else if (!gp_close_span_slowly(writer, key))
        record = NULL;
    if (GP_LIKELY(record)) {
        record->time = gp_now();
        fill(record, (struct event){head, 0, blob});
        gp_publish(&writer->host, size);
    }
    gp_leave_writer(writer);
}

INLINE struct event with_text(enum gp_record_kind kind, uint32_t subject, uint64_t id,
                              const char *text)
{
    uint16_t size = text ? (uint16_t)strnlen(text, GP_MAX_BLOB) : 0;
    return (struct event){{kind, 0, size, subject}, id, text};
}

void gp_range_push(uint32_t domain, const char *text)
{
    if (GP_UNLIKELY(gp_triggers))
        gp_trigger_push(domain, text);
    record_begin(with_text(GP_RECORD_PUSH, domain, 0, text), gp_span_key(GP_RECORD_PUSH, domain));
}

void gp_range_pop(uint32_t domain)
{
    record_end((struct gp_record_head){GP_RECORD_POP, 0, 0, domain}, NULL,
               gp_span_key(GP_RECORD_PUSH, domain));
    if (GP_UNLIKELY(gp_triggers))
        gp_trigger_pop(domain);
}

void gp_range_start(uint32_t domain, const char *text, uint64_t range_id)
{
    if (GP_UNLIKELY(gp_triggers))
        gp_trigger_start(range_id, text);
    record_instant(with_text(GP_RECORD_START, domain, range_id, text), 1);
}

void gp_range_stop(uint64_t range_id)
{
    record_instant((struct event){{GP_RECORD_STOP, 0, 0, 0}, range_id, NULL}, 0);
    if (GP_UNLIKELY(gp_triggers))
        gp_trigger_stop(range_id);
}

void gp_mark(uint32_t domain, const char *text)
{
    record_instant(with_text(GP_RECORD_MARK, domain, 0, text), 1);
}

void gp_name_thread(uint32_t tid, const char *name)
{
    record_instant(with_text(GP_RECORD_THREAD_NAME, tid, 0, name), 0);
}

uint64_t gp_new_id(void)
{
    static _Atomic uint64_t next_block = GP_FIRST_AGENT_ID;
    struct gp_writer *writer = gp_enter_writer(0);
    uint64_t muted = gp_pauses_now() ? GP_MUTED_LAUNCH : 0;
    if (!writer)
        return atomic_fetch_add(&next_block, IDS_PER_BLOCK) | muted;
    if (writer->next_id % IDS_PER_BLOCK == 0)
        writer->next_id = atomic_fetch_add(&next_block, IDS_PER_BLOCK);
    uint64_t id = writer->next_id++;
    gp_leave_writer(writer);
    return id | muted;
}

GP_HOT void gp_call_enter(struct gp_function *function, uint64_t launch, const void *arguments)
{
    uint32_t id = atomic_load_explicit(&function->id, memory_order_acquire);
    if (GP_UNLIKELY(!id))
        id = gp_define_function(function);
    if (GP_UNLIKELY(id == GP_UNRECORDED_FUNCTION))
        launch = GP_MUTED_LAUNCH;
    if (launch && GP_UNLIKELY(gp_agent.unwind) && !(launch & GP_MUTED_LAUNCH))
        gp_record_stack();
    uint16_t size =
        arguments && function->arguments_size <= GP_MAX_BLOB ? function->arguments_size : 0;
    record_begin((struct event){{GP_RECORD_CALL, 0, size, id}, launch, arguments},
                 gp_span_key(GP_RECORD_CALL, 0));
}

GP_HOT void gp_call_return(int32_t result)
{
    record_end((struct gp_record_head){GP_RECORD_RETURN, 0, 0, (uint32_t)result}, NULL,
               gp_span_key(GP_RECORD_CALL, 0));
}

void gp_call_return_wide(int64_t result)
{
    if (GP_LIKELY(result == (int32_t)result))
        gp_call_return((int32_t)result);
    else
        record_end((struct gp_record_head){GP_RECORD_RETURN, 0, sizeof result, 0}, &result,
                   gp_span_key(GP_RECORD_CALL, 0));
}

void gp_call_return_void(void)
{
    record_end((struct gp_record_head){GP_RECORD_RETURN, GP_FLAG_NO_RESULT, 0, 0}, NULL,
               gp_span_key(GP_RECORD_CALL, 0));
}

void gp_call_return_with_facts(const int64_t *result, struct gp_facts *facts)
{
    int64_t value = result ? *result : 0;
    memcpy(facts->bytes, &value, sizeof value);
    record_end((struct gp_record_head){GP_RECORD_RETURN, result ? 0 : GP_FLAG_NO_RESULT,
                                       (uint16_t)(sizeof value + facts->size), 0},
               facts->bytes, gp_span_key(GP_RECORD_CALL, 0));
}

INLINE bool is_left_out(const struct gp_work *work, uint64_t launch)
{
    return launch & GP_MUTED_LAUNCH || gp_agent.unrecorded_apis >> work->api & 1;
}

void gp_work_launched(const struct gp_work *work, uint64_t launch)
{
    struct gp_writer *writer = is_left_out(work, launch) ? NULL : gp_enter_writer(0);
    if (GP_UNLIKELY(!writer))
        return;
    size_t size = gp_record_size(GP_RECORD_WORK, sizeof *work);
    struct gp_record *record = gp_reserve(writer, &writer->host, size, 0);
    if (GP_LIKELY(record)) {
        fill(record,
             (struct event){{GP_RECORD_WORK, GP_FLAG_UNTIMED, sizeof *work, 0}, launch, work});
        /* No row shows this time, so the call's saves a reading of the clock. */
        const struct gp_record *call = writer->top->record;
        record->time = call && call->head.kind == GP_RECORD_CALL ? call->time : gp_now();
        /* It is longer than the one line that publishing fetches. */
        __builtin_prefetch((uint8_t *)record + GP_PREFETCH_DISTANCE + size / 2, 1);
        gp_publish(&writer->host, size);
    }
    gp_leave_writer(writer);
}

void gp_work_cancelled(uint64_t launch)
{
    record_instant((struct event){{GP_RECORD_WORK, GP_FLAG_CANCELLED, 0, 0}, launch, NULL}, 0);
}

static void settle_work(const struct gp_work *work, uint8_t flags, uint64_t launch,
                        uint64_t begin_ns, uint64_t duration_ns)
{
    struct gp_writer *writer = is_left_out(work, launch) ? NULL : gp_enter_writer(1);
    if (!writer)
        return;
    size_t size = gp_record_size(GP_RECORD_WORK, sizeof *work);
    struct gp_record *record = gp_reserve(writer, &writer->work, size, 1);
    if (record) {
        fill(record, (struct event){{GP_RECORD_WORK, flags, sizeof *work, 0}, launch, work});
        record->time = begin_ns;
        record->fields[1] = duration_ns;
        gp_publish(&writer->work, size);
    }
    gp_leave_writer(writer);
}

void gp_work_done(const struct gp_work *work, uint64_t launch, uint64_t begin_ns, uint64_t end_ns)
{
    settle_work(work, 0, launch, begin_ns, end_ns > begin_ns ? end_ns - begin_ns : 0);
}

void gp_work_done_in_detail(const struct gp_work *work, uint64_t launch, uint64_t begin_ns,
                            uint64_t end_ns, const struct gp_work_details *details,
                            const struct gp_stored_counter *counters)
{
    struct gp_writer *writer = is_left_out(work, launch) ? NULL : gp_enter_writer(1);
    if (!writer)
        return;
    struct gp_work_details stored = *details;
    stored.size = sizeof stored;
    if (stored.counter_count > GP_MAX_COUNTERS)
        stored.counter_count = GP_MAX_COUNTERS;
    size_t counters_size = stored.counter_count * sizeof *counters;
    uint16_t blob_size = (uint16_t)(sizeof *work + sizeof stored + counters_size);
    size_t size = gp_record_size(GP_RECORD_WORK, blob_size);
    struct gp_record *record = gp_reserve(writer, &writer->work, size, 1);
    if (record) {
        record->head = (struct gp_record_head){GP_RECORD_WORK, 0, blob_size, sizeof *work};
        record->time = begin_ns;
        record->fields[0] = launch;
        record->fields[1] = end_ns > begin_ns ? end_ns - begin_ns : 0;
        void *end =
            mempcpy(mempcpy(&record->fields[2], work, sizeof *work), &stored, sizeof stored);
        if (counters_size)
            memcpy(end, counters, counters_size);
        gp_publish(&writer->work, size);
    }
    gp_leave_writer(writer);
}

void gp_work_failed(const struct gp_work *work, uint64_t launch)
{
    settle_work(work, GP_FLAG_UNTIMED | GP_FLAG_FAILED, launch, gp_boot_ns(), 0);
}

void gp_work_unfinished(const struct gp_work *work, uint64_t launch)
{
    settle_work(work, GP_FLAG_UNTIMED, launch, gp_boot_ns(), 0);
}
