/* Carries the catalog of one host over to the whole. */
#include "reader/parcel.h"
#include "reader/sampling.h"

#define COUNTS(X) \
    X(bytes)      \
    X(calls) X(ranges) X(kernels) X(copies) X(commands) X(unfinished) X(samples) X(host_samples)

/* The members that point */
#define PROCESS(X) X(text, host) X(text, command) X(text, origin)
#define THREAD(X) X(process, process) X(text, name)
#define PROCESSOR(X) X(process, process) X(text, identity)
#define PROPERTY(X) X(text, name) X(text, value)
#define DEVICE(X) X(process, process) X(text, name) X(text, identity)
#define STREAM(X) X(device, device)
#define LOSS(X) X(process, process) X(text, cause) X(text, explanation)
#define REMARK(X) X(text, kind) X(text, text)
#define SOURCE(X) X(text, name) X(text, runtime)

static void save_device(struct gp_parcel *parcel, const struct gp_device *device)
{
    GP_SAVE_WITH(parcel, *device, DEVICE);
    if (!device->processor)
        return;
    GP_SAVE_WITH(parcel, *device->processor, PROCESSOR);
    for (size_t i = 0; i < device->processor->property_count; i++)
        GP_SAVE_WITH(parcel, device->processor->properties[i], PROPERTY);
}

static const struct gp_processor *load_processor(struct gp_parcel *parcel)
{
    struct gp_processor *processor = GP_NEW(parcel->whole, struct gp_processor);
    GP_LOAD_WITH(parcel, *processor, PROCESSOR);
    struct gp_property *properties = gp_arena_allocate(
        &parcel->whole->arena, (processor->property_count + 1) * sizeof *properties);
    for (size_t i = 0; i < processor->property_count; i++)
        GP_LOAD_WITH(parcel, properties[i], PROPERTY);
    processor->properties = properties;
    return processor;
}

static void load_device(struct gp_parcel *parcel)
{
    struct gp_reader *whole = parcel->whole;
    struct gp_device *device = GP_NEW(whole, struct gp_device);
    GP_LOAD_WITH(parcel, *device, DEVICE);
    device->index += parcel->first_device;
    device->physical += parcel->first_physical;
    whole->physical_count = GP_MAX(whole->physical_count, device->physical + 1);
    if (device->processor)
        device->processor = load_processor(parcel);
    *GP_APPEND(whole->devices) = device;
}

void gp_save_catalog(const struct gp_reader *part, struct gp_parcel *parcel)
{
    GP_SAVE(parcel, part->catalog);
    GP_SAVE_EACH (parcel, part->processes, i)
        GP_SAVE_WITH(parcel, *part->processes.items[i], PROCESS);
    GP_SAVE_EACH (parcel, part->threads, i)
        GP_SAVE_WITH(parcel, *part->threads.items[i], THREAD);
    GP_SAVE_EACH (parcel, part->devices, i)
        save_device(parcel, part->devices.items[i]);
    GP_SAVE_EACH (parcel, part->streams, i)
        GP_SAVE_WITH(parcel, *part->streams.items[i], STREAM);
    GP_SAVE_EACH (parcel, part->losses, i)
        GP_SAVE_WITH(parcel, part->losses.items[i], LOSS);
    GP_SAVE_EACH (parcel, part->remarks, i)
        GP_SAVE_WITH(parcel, part->remarks.items[i], REMARK);
    GP_SAVE_EACH (parcel, part->sources, i)
        GP_SAVE_WITH(parcel, part->sources.items[i], SOURCE);
    gp_save_places(part, parcel);
}

static void load_counts(struct gp_parcel *parcel)
{
    struct gp_catalog *catalog = &parcel->whole->catalog, part;
    GP_LOAD(parcel, part);
#define X(count) catalog->count += part.count;
    COUNTS(X)
#undef X
    catalog->passes = GP_MAX(catalog->passes, part.passes);
}

static void load_owners(struct gp_parcel *parcel, uint32_t host_index)
{
    struct gp_reader *whole = parcel->whole;
    parcel->first_process = (uint32_t)whole->processes.count;
    parcel->first_thread = (uint32_t)whole->threads.count;
    parcel->first_device = (uint32_t)whole->devices.count;
    parcel->first_physical = whole->physical_count;
    parcel->first_stream = (uint32_t)whole->streams.count;
    GP_LOAD_EACH (parcel) {
        struct gp_process *process = GP_NEW(whole, struct gp_process);
        GP_LOAD_WITH(parcel, *process, PROCESS);
        process->index += parcel->first_process;
        process->host_index = host_index;
        *GP_APPEND(whole->processes) = process;
    }
    GP_LOAD_EACH (parcel) {
        struct gp_thread *thread = GP_NEW(whole, struct gp_thread);
        GP_LOAD_WITH(parcel, *thread, THREAD);
        thread->index += parcel->first_thread;
        *GP_APPEND(whole->threads) = thread;
    }
    GP_LOAD_EACH (parcel)
        load_device(parcel);
    GP_LOAD_EACH (parcel) {
        struct gp_stream *stream = GP_NEW(whole, struct gp_stream);
        GP_LOAD_WITH(parcel, *stream, STREAM);
        stream->index += parcel->first_stream;
        *GP_APPEND(whole->streams) = stream;
    }
}

void gp_load_catalog(struct gp_parcel *parcel, uint32_t host_index)
{
    struct gp_reader *whole = parcel->whole;
    load_counts(parcel);
    load_owners(parcel, host_index);
    GP_LOAD_EACH (parcel)
        GP_LOAD_WITH(parcel, *GP_APPEND(whole->losses), LOSS);
    GP_LOAD_EACH (parcel) {
        struct gp_remark remark;
        GP_LOAD_WITH(parcel, remark, REMARK);
        gp_remark(whole, remark.kind, remark.spoils, "%s", remark.text);
    }
    GP_LOAD_EACH (parcel) {
        struct gp_source source;
        GP_LOAD_WITH(parcel, source, SOURCE);
        gp_add_source(whole, source);
    }
    gp_load_places(parcel);
}
