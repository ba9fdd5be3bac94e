/* The timeline in Chrome's Trace Event Format: one complete event a line, and lanes as threads. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "export/export.h"
#include "export/microseconds.h"
#include "export/timeline.h"
#include "support/output.h"

struct writer {
    struct gp_output *output;
    uint64_t origin_ns; /* viewers read times as doubles, which would round a long uptime */
    bool has_events;
    struct gp_paths stacks;
};

static void open_event(struct writer *writer, char phase, const struct gp_track *track)
{
    struct gp_output *output = writer->output;
    if (writer->has_events)
        gp_put_char(output, ',');
    writer->has_events = true;
    gp_put_text(output, "\n{\"ph\":\"");
    gp_put_char(output, phase);
    gp_put_text(output, "\",\"pid\":");
    gp_put_unsigned(output, track->pid);
    gp_put_text(output, ",\"tid\":");
    gp_put_unsigned(output, track->tid);
}

static void put_track(void *context, const struct gp_track_description *description)
{
    struct writer *writer = context;
    if (description->kind == GP_TRACK_COUNTER) /* each of its values names it */
        return;
    char *name = description->lane
                     ? gp_format("%s, lane %zu", description->name, description->lane + 1)
                     : gp_format("%s", description->name);
    open_event(writer, 'M', &description->track);
    gp_print(writer->output, ",\"name\":\"%s_name\",\"args\":{\"name\":",
             description->kind == GP_TRACK_PROCESS ? "process" : "thread");
    gp_put_json_string(writer->output, name, strlen(name));
    gp_put_text(writer->output, "}}");
    free(name);
}

static void put_counters(struct gp_output *output, const struct gp_slice *slice)
{
    gp_put_text(output, slice->detail_count ? ",\"counters\":" : "\"counters\":");
    for (size_t i = 0; i < slice->counter_count; i++) {
        const struct gp_counter *counter = &slice->counters[i];
        const char *why = gp_why_no_value(counter);
        gp_put_char(output, i ? ',' : '{');
        gp_put_json_string(output, counter->name.text, counter->name.size);
        gp_put_char(output, ':');
        if (isfinite(counter->value))
            gp_print(output, "%.17g", counter->value);
        else
            gp_put_json_string(output, why, strlen(why));
    }
    gp_put_char(output, '}');
}

static void put_details(struct gp_output *output, const struct gp_slice *slice)
{
    gp_put_text(output, ",\"args\":{");
    for (size_t i = 0; i < slice->detail_count; i++) {
        const struct gp_detail *detail = &slice->details[i];
        if (i)
            gp_put_char(output, ',');
        gp_put_char(output, '"');
        gp_put(output, gp_detail_names[detail->key].text, gp_detail_names[detail->key].size);
        gp_put_text(output, "\":");
        if (detail->is_text)
            gp_put_json_string(output, detail->text.text, detail->text.size);
        else
            gp_put_signed(output, detail->number);
    }
    if (slice->counter_count)
        put_counters(output, slice);
    gp_put_char(output, '}');
}

static void put_arrow(struct gp_output *output, const struct gp_slice *slice)
{
    gp_put_text(output, ",\"bind_id\":");
    gp_put_unsigned(output, slice->arrow);
    if (slice->arrow_end == GP_ARROW_SOURCE)
        gp_put_text(output, ",\"flow_out\":true");
    else
        gp_put_text(output, ",\"flow_in\":true");
}

/* Perfetto drops an event at a negative time; only a device's clock can give one. */
static uint64_t since_origin(const struct writer *writer, uint64_t ns)
{
    return ns - GP_MIN(ns, writer->origin_ns);
}

static void put_stack(struct gp_output *output, uint32_t stack)
{
    gp_put_text(output, ",\"sf\":");
    gp_put_unsigned(output, stack);
}

static void put_slice(void *context, const struct gp_slice *slice)
{
    struct writer *writer = context;
    struct gp_output *output = writer->output;
    uint64_t begin_ns = since_origin(writer, slice->begin_ns);
    open_event(writer, 'X', &slice->track);
    gp_put_text(output, ",\"ts\":");
    gp_put_microseconds(output, begin_ns);
    gp_put_text(output, ",\"dur\":");
    gp_put_duration(output, since_origin(writer, slice->end_ns) - begin_ns);
    gp_put_text(output, ",\"cat\":\"");
    gp_put(output, gp_category_names[slice->category].text,
           gp_category_names[slice->category].size);
    gp_put_text(output, "\",\"name\":");
    gp_put_json_string(output, slice->name.text, slice->name.size);
    if (slice->arrow_end != GP_ARROW_NONE)
        put_arrow(output, slice);
    if (slice->stack)
        put_stack(output, slice->stack);
    if (slice->detail_count || slice->counter_count)
        put_details(output, slice);
    gp_put_char(output, '}');
}

static void put_value(void *context, const struct gp_value_point *point)
{
    struct writer *writer = context;
    open_event(writer, 'C', &point->track);
    gp_put_text(writer->output, ",\"ts\":");
    gp_put_microseconds(writer->output, since_origin(writer, point->ns));
    gp_put_text(writer->output, ",\"name\":");
    gp_put_json_string(writer->output, point->track_name, strlen(point->track_name));
    gp_print(writer->output, ",\"args\":{\"value\":%.17g}}", point->value);
}

static void put_sample(void *context, const struct gp_stack_point *point)
{
    struct writer *writer = context;
    const char *name = gp_path_name(&writer->stacks, point->stack);
    open_event(writer, 'i', &point->track);
    gp_put_text(writer->output, ",\"ts\":");
    gp_put_microseconds(writer->output, since_origin(writer, point->ns));
    gp_put_text(writer->output, ",\"s\":\"t\",\"cat\":\"sample\",\"name\":");
    gp_put_json_string(writer->output, name, strlen(name));
    put_stack(writer->output, point->stack);
    gp_put_char(writer->output, '}');
}

static void put_frames(struct gp_output *output, const struct gp_paths *stacks)
{
    gp_put_text(output, ",\"stackFrames\":{");
    for (uint32_t i = 1; i < stacks->nodes.count; i++) {
        const struct gp_path *node = &stacks->nodes.items[i];
        const struct gp_path_name *name = &stacks->names.items[node->name];
        const char *module = name->code ? gp_file_name(name->code->path) : "";
        gp_print(output, "%s\n\"%" PRIu32 "\":{\"name\":", i > 1 ? "," : "", i);
        gp_put_json_string(output, name->text, strlen(name->text));
        gp_put_text(output, ",\"category\":");
        gp_put_json_string(output, module, strlen(module));
        if (node->parent)
            gp_print(output, ",\"parent\":\"%" PRIu32 "\"", node->parent);
        gp_put_char(output, '}');
    }
    gp_put_char(output, '}');
}

uint64_t gp_export_chrome(struct gp_reader *reader, struct gp_window window, const char *path)
{
    struct writer writer = {.output = gp_output_open(path),
                            .origin_ns = gp_reader_catalog(reader)->begin_ns};
    gp_put_text(writer.output, "{\"traceEvents\":[");
    uint64_t events = gp_read_timeline(
        reader, window,
        &(struct gp_timeline_writer){&writer, put_track, put_slice, put_value, put_sample,
                                     &writer.stacks, .shows_about = true});
    gp_put_text(writer.output, "\n]");
    if (writer.stacks.nodes.count)
        put_frames(writer.output, &writer.stacks);
    gp_paths_free(&writer.stacks);
    gp_print(writer.output,
             ",\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"%" PRIu64 "\"}}\n",
             writer.origin_ns);
    gp_output_close(writer.output);
    return events;
}
