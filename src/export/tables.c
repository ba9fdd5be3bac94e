/* Each table is one list of X(column, type, whether it is known, value), in terms of its `row`.
 * The value is evaluated only if it is known. Columns are promised to users, and so are their
 * positions: add at the end, and never rename. */
#include "export/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/paths.h"
#include "reader/locations.h"
#include "reader/windows.h"
#include "support/memory.h"

#define ALWAYS(X, column, type, value) X(column, type, true, value)
#define NONZERO(X, column, value) X(column, UNSIGNED, (value) != 0, value)
#define FLAG(X, column, value) X(column, UNSIGNED, true, (value) != 0)

#define PROCESS_COLUMNS(X, owner)                                 \
    X(host, TEXT, owner, (owner)->host)                           \
    X(pid, UNSIGNED, owner, (owner)->pid)                         \
    X(rank, SIGNED, (owner) && (owner)->rank >= 0, (owner)->rank) \
    X(process, UNSIGNED, owner, (owner)->index)

#define WORK_PLACE_COLUMNS(X)                                \
    ALWAYS(X, device, UNSIGNED, row->stream->device->number) \
    ALWAYS(X, stream, UNSIGNED, row->stream->number)         \
    X(begin_ns, UNSIGNED, row->timed, row->begin_ns)         \
    X(end_ns, UNSIGNED, row->timed, row->end_ns)             \
    NONZERO(X, correlation, row->launch.correlation)

#define WORK_ORIGIN_COLUMNS(X)                                                     \
    ALWAYS(X, range, NAME, row->launch.range)                                      \
    FLAG(X, unfinished, row->unfinished)                                           \
    FLAG(X, failed, row->failed)                                                   \
    ALWAYS(X, api, TEXT, gp_api_name(row->stream->device->api))                    \
    X(tid, UNSIGNED, row->launch.thread || row->details->tid, submitting_tid(row)) \
    NONZERO(X, launch_ns, row->launch.begin_ns)                                    \
    X(shifted_ns, UNSIGNED, row->timed, row->shifted_ns)                           \
    NONZERO(X, graph, row->what->graph)                                            \
    X(graph_node, UNSIGNED, row->what->graph, row->what->graph_node)               \
    PROCESS_COLUMNS(X, row->stream->device->process)

#define WORK_DETAIL_COLUMNS(X)                           \
    NONZERO(X, submission, row->details->submission)     \
    NONZERO(X, submitted_ns, row->details->submitted_ns) \
    X(queue_index, UNSIGNED, row->details->packet, row->details->packet - 1)

#define HAS(flag) (row->what->flags & GP_WORK_##flag)

#define COLUMNS_kernels(X)                                                   \
    ALWAYS(X, name, NAME, row->name)                                         \
    ALWAYS(X, symbol, NAME, row->symbol)                                     \
    WORK_PLACE_COLUMNS(X)                                                    \
    NONZERO(X, dispatch, row->dispatch)                                      \
    NONZERO(X, grid_x, row->what->grid[0])                                   \
    NONZERO(X, grid_y, row->what->grid[1])                                   \
    NONZERO(X, grid_z, row->what->grid[2])                                   \
    NONZERO(X, block_x, row->what->block[0])                                 \
    NONZERO(X, block_y, row->what->block[1])                                 \
    NONZERO(X, block_z, row->what->block[2])                                 \
    NONZERO(X, registers, row->what->registers)                              \
    X(shared_bytes, UNSIGNED, HAS(HAS_RESOURCES), row->what->shared_bytes)   \
    X(scratch_bytes, UNSIGNED, HAS(HAS_RESOURCES), row->what->scratch_bytes) \
    WORK_ORIGIN_COLUMNS(X)                                                   \
    NONZERO(X, queue, row->what->queue)                                      \
    X(accumulator_registers, UNSIGNED, GP_KNOWS_ACCUMULATORS(row->what),     \
      row->what->accumulator_registers)                                      \
    NONZERO(X, scalar_registers, row->what->scalar_registers)                \
    NONZERO(X, wave_size, row->what->wave_size)                              \
    WORK_DETAIL_COLUMNS(X)                                                   \
    FLAG(X, timed_by_counter, HAS(TIMED_BY_COUNTER))                         \
    NONZERO(X, stack, row->launch.stack)

#define COLUMNS_copies(X)                                              \
    ALWAYS(X, kind, TEXT, gp_copy_kind_name(row->what->copy_kind))     \
    X(bytes, UNSIGNED, HAS(HAS_BYTES), row->what->bytes)               \
    WORK_PLACE_COLUMNS(X)                                              \
    ALWAYS(X, symbol, NAME, row->symbol)                               \
    NONZERO(X, dispatch, row->dispatch)                                \
    X(pageable, UNSIGNED, knows_memory(row->what), HAS(PAGEABLE) != 0) \
    WORK_ORIGIN_COLUMNS(X)                                             \
    NONZERO(X, queue, row->what->queue)                                \
    WORK_DETAIL_COLUMNS(X)                                             \
    X(source, UNSIGNED, row->source, row->source->number)              \
    X(target, UNSIGNED, row->target, row->target->number)              \
    NONZERO(X, stack, row->launch.stack)

#define COLUMNS_commands(X)                              \
    ALWAYS(X, name, NAME, row->name)                     \
    FLAG(X, wait, row->what->work_class == GP_WORK_WAIT) \
    X(bytes, UNSIGNED, HAS(HAS_BYTES), row->what->bytes) \
    WORK_PLACE_COLUMNS(X)                                \
    WORK_ORIGIN_COLUMNS(X)                               \
    NONZERO(X, queue, row->what->queue)                  \
    NONZERO(X, dispatch, row->dispatch)                  \
    WORK_DETAIL_COLUMNS(X)                               \
    NONZERO(X, stack, row->launch.stack)

#define SPAN_COLUMNS(X)                               \
    ALWAYS(X, name, NAME, row->name)                  \
    ALWAYS(X, tid, UNSIGNED, row->span.thread->tid)   \
    ALWAYS(X, begin_ns, UNSIGNED, row->span.begin_ns) \
    ALWAYS(X, end_ns, UNSIGNED, row->span.end_ns)

#define COLUMNS_calls(X)                                           \
    ALWAYS(X, api, TEXT, gp_api_name(row->api))                    \
    SPAN_COLUMNS(X)                                                \
    NONZERO(X, correlation, row->correlation)                      \
    X(result, SIGNED, row->has_result, row->result)                \
    ALWAYS(X, args, TEXT, row->arguments)                          \
    FLAG(X, unfinished, row->span.unfinished)                      \
    PROCESS_COLUMNS(X, row->span.thread->process)                  \
    FLAG(X, nested, row->is_inner)                                 \
    ALWAYS(X, kernel, NAME, row->kernel)                           \
    X(stream, UNSIGNED, row->has_stream, row->stream)              \
    X(processor, UNSIGNED, row->processor, row->processor->number) \
    ALWAYS(X, pointees, TEXT, row->pointees)                       \
    FLAG(X, cut, row->span.is_cut)

#define COLUMNS_ranges(X)                         \
    SPAN_COLUMNS(X)                               \
    ALWAYS(X, depth, UNSIGNED, row->depth)        \
    FLAG(X, unfinished, row->span.unfinished)     \
    FLAG(X, mark, row->is_mark)                   \
    ALWAYS(X, domain, NAME, row->domain)          \
    PROCESS_COLUMNS(X, row->span.thread->process) \
    FLAG(X, cut, row->span.is_cut)

#define VALUE_COLUMNS(X)                      \
    ALWAYS(X, name, NAME, row->counter->name) \
    X(value, REAL, isfinite(row->counter->value), row->counter->value)

#define MEANING_COLUMNS(X)                    \
    ALWAYS(X, unit, TEXT, row->counter->unit) \
    ALWAYS(X, reason, TEXT, row->counter->reason)

#define COLUMNS_counters(X)                                                                   \
    NONZERO(X, dispatch, row->work->dispatch)                                                 \
    ALWAYS(X, kernel, NAME,                                                                   \
           row->work->what->work_class == GP_WORK_COPY ? row->work->symbol : row->work->name) \
    VALUE_COLUMNS(X)                                                                          \
    NONZERO(X, pass, row->counter->pass)                                                      \
    PROCESS_COLUMNS(X, row->work->stream->device->process)                                    \
    NONZERO(X, submission, row->work->details->submission)                                    \
    MEANING_COLUMNS(X)

#define COLUMNS_readings(X)                                      \
    ALWAYS(X, device, UNSIGNED, row->reading->device->number)    \
    ALWAYS(X, begin_ns, UNSIGNED, row->reading->begin_ns)        \
    ALWAYS(X, end_ns, UNSIGNED, row->reading->end_ns)            \
    VALUE_COLUMNS(X)                                             \
    MEANING_COLUMNS(X)                                           \
    ALWAYS(X, api, TEXT, gp_api_name(row->reading->device->api)) \
    PROCESS_COLUMNS(X, row->reading->device->process)

#define SOURCE_COLUMNS(X, location)                        \
    ALWAYS(X, file, NAME, innermost(taker, location).file) \
    NONZERO(X, line, innermost(taker, location).line)

#define SAYS(flag) (row->what->flags & GP_SAMPLE_##flag)

#define COLUMNS_samples(X)                                                                        \
    ALWAYS(X, kernel, NAME, row->kernel)                                                          \
    NONZERO(X, dispatch, row->dispatch)                                                           \
    X(offset, UNSIGNED, row->location->code || row->location->function.id, row->location->offset) \
    ALWAYS(X, instruction, TEXT, gp_instruction_at(taker->reader, row->location))                 \
    SOURCE_COLUMNS(X, row->location)                                                              \
    ALWAYS(X, stall, NAME, row->stall)                                                            \
    ALWAYS(X, count, UNSIGNED, row->what->count)                                                  \
    X(time_ns, UNSIGNED, SAYS(HAS_TIME), row->ns)                                                 \
    PROCESS_COLUMNS(X, row->device->process)                                                      \
    ALWAYS(X, device, UNSIGNED, row->device->number)                                              \
    ALWAYS(X, api, TEXT, gp_api_name(row->device->api))                                           \
    ALWAYS(X, symbol, NAME, row->symbol)                                                          \
    X(code, TEXT, row->location->code, gp_file_name(row->location->code->path))                   \
    ALWAYS(X, function, NAME, gp_function_at(taker->reader, row->location).name)                  \
    X(inlined, NAME, gp_source_at(taker->reader, row->location).count > 1,                        \
      innermost(taker, row->location).function)                                                   \
    X(execution_mask, SIGNED, SAYS(HAS_MASK), (int64_t)row->what->execution_mask)                 \
    X(active_lanes, UNSIGNED, SAYS(HAS_MASK),                                                     \
      (unsigned)__builtin_popcountll(row->what->execution_mask))                                  \
    X(group_x, UNSIGNED, SAYS(HAS_GROUP), row->group[0])                                          \
    X(group_y, UNSIGNED, SAYS(HAS_GROUP), row->group[1])                                          \
    X(group_z, UNSIGNED, SAYS(HAS_GROUP), row->group[2])                                          \
    X(issued, UNSIGNED, SAYS(HAS_ISSUE), SAYS(ISSUED) != 0)                                       \
    ALWAYS(X, instruction_type, NAME, row->instruction_type)                                      \
    NONZERO(X, wave_count, row->what->wave_count)                                                 \
    NONZERO(X, correlation, row->correlation)                                                     \
    FLAG(X, runtime, SAYS(OF_RUNTIME))

#define COLUMNS_host_samples(X)                                                            \
    ALWAYS(X, time_ns, UNSIGNED, row->ns)                                                  \
    ALWAYS(X, tid, UNSIGNED, row->tid)                                                     \
    ALWAYS(X, thread, NAME, row->thread_name)                                              \
    ALWAYS(X, cpu_ns, UNSIGNED, row->weight_ns)                                            \
    NONZERO(X, stack, row->stack)                                                          \
    X(function, NAME, row->stack,                                                          \
      gp_function_at(taker->reader, gp_stack_at(taker->reader, row->stack).location).name) \
    PROCESS_COLUMNS(X, row->process)

#define COLUMNS_stacks(X)                                                             \
    ALWAYS(X, stack, UNSIGNED, row->number)                                           \
    NONZERO(X, caller, row->node.parent)                                              \
    ALWAYS(X, function, NAME, gp_function_at(taker->reader, row->node.location).name) \
    ALWAYS(X, symbol, NAME, gp_function_at(taker->reader, row->node.location).symbol) \
    X(module, TEXT, row->node.location->code, row->node.location->code->path)         \
    X(address, UNSIGNED, row->node.location->code, row->node.location->offset)        \
    SOURCE_COLUMNS(X, row->node.location)                                             \
    X(path, TEXT, row->is_whole, folded_path(taker, row->number))

#define COLUMNS_devices(X)                       \
    ALWAYS(X, api, TEXT, gp_api_name(row->api))  \
    ALWAYS(X, device, UNSIGNED, row->number)     \
    ALWAYS(X, name, TEXT, row->name)             \
    ALWAYS(X, identity, TEXT, row->identity)     \
    ALWAYS(X, physical, UNSIGNED, row->physical) \
    PROCESS_COLUMNS(X, row->process)             \
    X(processor, UNSIGNED, row->processor, row->processor->number)

#define COLUMNS_properties(X)                              \
    ALWAYS(X, api, TEXT, gp_api_name(row->processor->api)) \
    ALWAYS(X, processor, UNSIGNED, row->processor->number) \
    ALWAYS(X, name, TEXT, row->property->name)             \
    ALWAYS(X, value, TEXT, row->property->value)           \
    PROCESS_COLUMNS(X, row->processor->process)

#define COLUMNS_code_objects(X)                 \
    ALWAYS(X, uri, TEXT, row->uri)              \
    NONZERO(X, address, row->address)           \
    NONZERO(X, bytes, row->size)                \
    ALWAYS(X, api, TEXT, gp_api_name(row->api)) \
    ALWAYS(X, device, UNSIGNED, row->device)    \
    ALWAYS(X, identity, TEXT, row->identity)    \
    PROCESS_COLUMNS(X, row->process)

#define COLUMNS_processes(X)                             \
    ALWAYS(X, command, TEXT, row->command)               \
    NONZERO(X, parent_pid, row->parent_pid)              \
    ALWAYS(X, exec_count, UNSIGNED, row->exec_count)     \
    NONZERO(X, begin_ns, row->begin_ns)                  \
    NONZERO(X, end_ns, row->end_ns)                      \
    ALWAYS(X, ending, TEXT, gp_ending_name(row->ending)) \
    X(status, SIGNED, gp_has_status(row), row->status)   \
    ALWAYS(X, align_ns, SIGNED, row->align_ns)           \
    PROCESS_COLUMNS(X, row)                              \
    ALWAYS(X, origin, TEXT, row->origin)                 \
    X(align_error_ns, SIGNED, row->align_error_ns >= 0, row->align_error_ns)

#define COLUMNS_threads(X)             \
    ALWAYS(X, name, TEXT, row->name)   \
    ALWAYS(X, tid, UNSIGNED, row->tid) \
    PROCESS_COLUMNS(X, row->process)

#define COLUMNS_losses(X)                          \
    ALWAYS(X, cause, TEXT, row->cause)             \
    X(count, UNSIGNED, row->has_count, row->count) \
    NONZERO(X, begin_ns, row->begin_ns)            \
    NONZERO(X, end_ns, row->end_ns)                \
    ALWAYS(X, explanation, TEXT, row->explanation) \
    PROCESS_COLUMNS(X, row->process)

#define COLUMNS_windows(X)                               \
    ALWAYS(X, begin_ns, UNSIGNED, row->stretch.begin_ns) \
    ALWAYS(X, end_ns, UNSIGNED, row->stretch.end_ns)     \
    PROCESS_COLUMNS(X, row->process)

/* ---- Schemas ---- */

#define GP_COLUMN_NAME GP_COLUMN_TEXT /* a struct gp_name */
#define DESCRIBE(column, type, known, value) {#column, GP_COLUMN_##type},
#define X(table) static const struct gp_column table##_columns[] = {COLUMNS_##table(DESCRIBE)};
GP_TABLES(X)
#undef X

const struct gp_schema gp_schemas[GP_TABLE_COUNT] = {
#define X(table) {#table, table##_columns, GP_COUNT_OF(table##_columns)},
    GP_TABLES(X)
#undef X
};

/* ---- Rows ---- */

enum stack_use {
    UNUSED,
    AS_CALLER,
    AS_WHOLE /* a row has it */
};

struct taker {
    gp_row_taker *take;
    void *context;
    struct gp_window window;
    unsigned tables; /* a bit for each that is wanted; likewise for their columns */
    uint64_t columns;
    uint64_t events;
    struct gp_reader *reader;
    GP_ARRAY(uint8_t) stack_uses;
    struct gp_paths paths;
    struct gp_bytes path;
};

static bool wants(const struct taker *taker, enum gp_table_id table)
{
    return taker->tables >> table & 1;
}

struct counter_row {
    const struct gp_work_row *work;
    const struct gp_counter *counter;
};

struct reading_row {
    const struct gp_reading_row *reading;
    const struct gp_counter *counter;
};

struct property_row {
    const struct gp_processor *processor;
    const struct gp_property *property;
};

struct window_row {
    const struct gp_process *process;
    struct gp_stretch stretch;
};

struct stack_row {
    uint32_t number;
    struct gp_stack_node node;
    bool is_whole;
};

static struct gp_source_frame innermost(const struct taker *taker,
                                        const struct gp_location *location)
{
    struct gp_source_frames frames = gp_source_at(taker->reader, location);
    return frames.count ? *frames.items : (struct gp_source_frame){0};
}

static const char *folded_path(struct taker *taker, uint32_t stack)
{
    taker->path.count = 0;
    gp_add_folded_path(&taker->path, &taker->paths,
                       gp_path_of_stack(&taker->paths, taker->reader, 0, stack));
    return (const char *)taker->path.items;
}

static uint32_t submitting_tid(const struct gp_work_row *row)
{
    return row->launch.thread ? row->launch.thread->tid : row->details->tid;
}

/* OpenCL does not say what kind of memory a host pointer is in. On AMD, a copy without a kind is
 * one whose addresses were not seen. */
static bool knows_memory(const struct gp_work *copy)
{
    return (copy->flags & GP_WORK_PAGEABLE) || copy->api == GP_API_CUDA ||
           (copy->api != GP_API_OPENCL && copy->copy_kind != GP_COPY_UNKNOWN);
}

static struct gp_cell text_cell(const char *text, size_t size)
{
    return (struct gp_cell){.known = size > 0, .text = text, .text_size = (uint32_t)size};
}

static struct gp_cell string_cell(const char *text)
{
    return text_cell(text, strlen(text));
}

static struct gp_cell name_cell(struct gp_name name)
{
    return text_cell(name.text, name.size);
}

#define CELL_UNSIGNED(value) ((struct gp_cell){.known = true, .unsigned_value = (value)})
#define CELL_SIGNED(value) ((struct gp_cell){.known = true, .signed_value = (value)})
#define CELL_REAL(value) ((struct gp_cell){.known = true, .real_value = (value)})
#define CELL_TEXT(value) string_cell(value)
#define CELL_NAME(value) name_cell(value)
#define CELL(column, type, known, value)                            \
    if (taker->columns >> (cell - cells) & 1)                       \
        *cell = (known) ? CELL_##type(value) : (struct gp_cell){0}; \
    cell++;

/* Defines give_<table>(taker, row). */
#define DEFINE_GIVE(table, row_type)                                                         \
    static void give_##table(struct taker *taker, const row_type *row)                       \
    {                                                                                        \
        _Static_assert(GP_COUNT_OF(table##_columns) <= GP_COLUMN_LIMIT, "too many columns"); \
        if (!wants(taker, GP_TABLE_##table))                                                 \
            return;                                                                          \
        struct gp_cell cells[GP_COUNT_OF(table##_columns)], *cell = cells;                   \
        COLUMNS_##table(CELL) taker->take(taker->context, GP_TABLE_##table, cells);          \
    }

DEFINE_GIVE(kernels, struct gp_work_row)
DEFINE_GIVE(copies, struct gp_work_row)
DEFINE_GIVE(commands, struct gp_work_row)
DEFINE_GIVE(calls, struct gp_call_row)
DEFINE_GIVE(ranges, struct gp_range_row)
DEFINE_GIVE(counters, struct counter_row)
DEFINE_GIVE(samples, struct gp_sample_row)
DEFINE_GIVE(host_samples, struct gp_host_sample_row)
DEFINE_GIVE(stacks, struct stack_row)
DEFINE_GIVE(readings, struct reading_row)
DEFINE_GIVE(properties, struct property_row)
DEFINE_GIVE(devices, struct gp_device)
DEFINE_GIVE(code_objects, struct gp_code_object)
DEFINE_GIVE(processes, struct gp_process)
DEFINE_GIVE(threads, struct gp_thread)
DEFINE_GIVE(losses, struct gp_loss)
DEFINE_GIVE(windows, struct window_row)

static bool admit(struct taker *taker, uint64_t begin_ns, uint64_t end_ns)
{
    bool meets = gp_window_meets(taker->window, begin_ns, end_ns);
    taker->events += meets;
    return meets;
}

static bool admit_span(struct taker *taker, const struct gp_span *span)
{
    const struct gp_process *process = span->thread->process;
    return admit(taker, gp_aligned(process, span->begin_ns), gp_aligned(process, span->end_ns));
}

/* Failed work counts as an instant at its launch, and unfinished work as lasting from then on. */
static bool admit_work(struct taker *taker, const struct gp_work_row *row)
{
    const struct gp_process *process = row->stream->device->process;
    if (row->timed)
        return admit(taker, gp_aligned(process, row->begin_ns), gp_aligned(process, row->end_ns));
    if (!row->launch.correlation)
        return admit(taker, 0, UINT64_MAX);
    uint64_t launch_ns = gp_aligned(process, row->launch.begin_ns);
    return admit(taker, launch_ns, row->unfinished ? UINT64_MAX : launch_ns);
}

static void visit_call(void *taker, const struct gp_call_row *row)
{
    if (admit_span(taker, &row->span))
        give_calls(taker, row);
}

static void visit_range(void *taker, const struct gp_range_row *row)
{
    if (admit_span(taker, &row->span))
        give_ranges(taker, row);
}

static void use_stack(struct taker *taker, uint32_t stack)
{
    if (stack)
        *GP_AT(taker->stack_uses, stack) = AS_WHOLE;
}

static void visit_work(void *taker, const struct gp_work_row *row)
{
    if (!admit_work(taker, row))
        return;
    use_stack(taker, row->launch.stack);
    if (row->what->work_class == GP_WORK_KERNEL)
        give_kernels(taker, row);
    else if (row->what->work_class == GP_WORK_COPY)
        give_copies(taker, row);
    else
        give_commands(taker, row);
    for (size_t i = 0; i < row->details->counter_count; i++)
        give_counters(taker, &(struct counter_row){row, &row->counters[i]});
}

static void visit_reading(void *taker, const struct gp_reading_row *row)
{
    const struct gp_process *process = row->device->process;
    if (!admit(taker, gp_aligned(process, row->begin_ns), gp_aligned(process, row->end_ns)))
        return;
    for (size_t i = 0; i < row->counter_count; i++)
        give_readings(taker, &(struct reading_row){row, &row->counters[i]});
}

static void visit_sample(void *taker, const struct gp_sample_row *row)
{
    uint64_t ns = gp_aligned(row->device->process, row->ns);
    if (admit(taker, ns, ns))
        give_samples(taker, row);
}

static void visit_host_sample(void *taker, const struct gp_host_sample_row *row)
{
    uint64_t ns = gp_aligned(row->process, row->ns);
    if (!admit(taker, ns, ns))
        return;
    use_stack(taker, row->stack);
    give_host_samples(taker, row);
}

static void give_used_stacks(struct taker *taker)
{
    uint8_t *uses = taker->stack_uses.items;
    for (size_t i = taker->stack_uses.count; i-- > 1;) {
        uint32_t caller = gp_stack_at(taker->reader, (uint32_t)i).parent;
        if (uses[i] != UNUSED && uses[caller] == UNUSED)
            uses[caller] = AS_CALLER;
    }
    for (uint32_t i = 1; i < taker->stack_uses.count; i++)
        if (uses[i] != UNUSED)
            give_stacks(taker,
                        &(struct stack_row){i, gp_stack_at(taker->reader, i), uses[i] == AS_WHOLE});
    free(uses);
    free(taker->path.items);
    gp_paths_free(&taker->paths);
}

static void give_windows_of(struct taker *taker, const struct gp_process *process)
{
    struct gp_windows windows = gp_find_windows(taker->reader, process);
    for (size_t i = 0; windows.paused_ns && i < windows.recorded.count; i++)
        give_windows(taker, &(struct window_row){process, windows.recorded.items[i]});
    free(windows.recorded.items);
}

/* Decoding them takes longer than all the rest of a call. */
static bool wants_arguments(const struct taker *taker)
{
    static const char *const decoded[] = {"args", "kernel", "stream", "processor", "pointees"};
    for (size_t i = 0; wants(taker, GP_TABLE_calls) && i < GP_COUNT_OF(calls_columns); i++)
        for (size_t j = 0; (taker->columns >> i & 1) && j < GP_COUNT_OF(decoded); j++)
            if (!strcmp(calls_columns[i].name, decoded[j]))
                return true;
    return false;
}

static void read_rows(struct gp_reader *reader, struct taker *taker)
{
    bool wants_work = wants(taker, GP_TABLE_kernels) || wants(taker, GP_TABLE_copies) ||
                      wants(taker, GP_TABLE_commands) || wants(taker, GP_TABLE_counters) ||
                      wants(taker, GP_TABLE_stacks);
    /* Stacks are numbered as they are met, and all tables must agree on the numbers. */
    bool wants_stacks = wants_work || wants(taker, GP_TABLE_host_samples);
    taker->reader = reader;
    gp_reader_read(reader, &(struct gp_visitor){
                               .context = taker,
                               .call = wants(taker, GP_TABLE_calls) ? visit_call : NULL,
                               .range = wants(taker, GP_TABLE_ranges) ? visit_range : NULL,
                               .work = wants_work ? visit_work : NULL,
                               .reading = wants(taker, GP_TABLE_readings) ? visit_reading : NULL,
                               .sample = wants(taker, GP_TABLE_samples) ? visit_sample : NULL,
                               .host_sample = wants_stacks && gp_what_was_sampled(reader).host
                                                  ? visit_host_sample
                                                  : NULL,
                               .wants_arguments = wants_arguments(taker)});
    give_used_stacks(taker);
    const struct gp_catalog *catalog = gp_reader_catalog(reader);
    for (size_t i = 0; i < catalog->device_count; i++)
        give_devices(taker, catalog->devices[i]);
    for (size_t i = 0; i < catalog->code_object_count; i++)
        give_code_objects(taker, &catalog->code_objects[i]);
    for (size_t i = 0; i < catalog->process_count; i++)
        give_processes(taker, catalog->processes[i]);
    for (size_t i = 0; wants(taker, GP_TABLE_windows) && i < catalog->process_count; i++)
        give_windows_of(taker, catalog->processes[i]);
    for (size_t i = 0; i < catalog->thread_count; i++)
        give_threads(taker, catalog->threads[i]);
    for (size_t i = 0; i < catalog->loss_count; i++)
        give_losses(taker, &catalog->losses[i]);
    for (size_t i = 0; i < catalog->processor_count; i++) {
        const struct gp_processor *processor = catalog->processors[i];
        for (size_t j = 0; j < processor->property_count; j++)
            give_properties(taker, &(struct property_row){processor, &processor->properties[j]});
    }
}

uint64_t gp_read_tables(struct gp_reader *reader, struct gp_window window, gp_row_taker *take,
                        void *context)
{
    struct taker taker = {take, context, window, .tables = ~0U, .columns = UINT64_MAX};
    read_rows(reader, &taker);
    return taker.events;
}

void gp_read_table(struct gp_reader *reader, enum gp_table_id table, uint64_t columns,
                   gp_row_taker *take, void *context)
{
    read_rows(reader,
              &(struct taker){take, context, {0, UINT64_MAX}, 1U << table, .columns = columns});
}
