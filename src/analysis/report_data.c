/* The report for programs and spreadsheets. CSV and JSON have the same fields, and those are
 * promised to users: add at the end, and never rename. */
#include <unistd.h>

#include "analysis/report.h"
#include "analysis/terminal.h"
#include "analysis/verdict.h"

#define IN(section) (1U << GP_SECTION_##section)
#define WORK (IN(KERNELS) | IN(COPIES) | IN(COMMANDS) | IN(WAITS))
#define TIMED (WORK | IN(CALLS) | IN(RANGES))
#define NAMED (TIMED | IN(MARKS))
#define DEVICES (1U << GP_SECTION_COUNT)
#define RECORDING (2U << GP_SECTION_COUNT)

/* X(field, the sections that have it) */
#define FIELDS(X)                        \
    X(name, NAMED | DEVICES | RECORDING) \
    X(count, NAMED)                      \
    X(total_ns, TIMED)                   \
    X(mean_ns, TIMED)                    \
    X(min_ns, TIMED)                     \
    X(max_ns, TIMED)                     \
    X(p50_ns, TIMED)                     \
    X(p99_ns, TIMED)                     \
    X(unfinished, TIMED)                 \
    X(failed, WORK)                      \
    X(self_ns, IN(RANGES))               \
    X(device_ns, IN(RANGES))             \
    X(device_count, IN(RANGES))          \
    X(bytes, IN(COPIES) | IN(COMMANDS))  \
    X(bytes_per_second, IN(COPIES))      \
    X(pageable, IN(COPIES))              \
    X(short_name, IN(KERNELS))           \
    X(symbol, IN(KERNELS))               \
    X(api, IN(CALLS) | DEVICES)          \
    X(other, NAMED)                      \
    X(device, DEVICES)                   \
    X(host, DEVICES)                     \
    X(identity, DEVICES)                 \
    X(processes, DEVICES)                \
    X(busy_ns, DEVICES)                  \
    X(kernels_ns, DEVICES)               \
    X(copies_ns, DEVICES)                \
    X(span_ns, DEVICES)                  \
    X(untimed, DEVICES)                  \
    X(wall_ns, DEVICES | RECORDING)      \
    X(whole, RECORDING)                  \
    X(nested, IN(CALLS))                 \
    X(nested_ns, IN(CALLS))

struct value {
    enum {
        UNKNOWN,
        NUMBER,
        FLAG,
        TEXT
    } type;
    uint64_t number;
    const char *text;
};

struct row {
#define X(field, sections) struct value field;
    FIELDS(X)
#undef X
};

/* ---- Rows ---- */

#define NUMBER_IF(known, figure) ((known) ? number(figure) : (struct value){0})

static struct value number(uint64_t value)
{
    return (struct value){NUMBER, value, NULL};
}

static struct value flag(bool value)
{
    return (struct value){FLAG, value, NULL};
}

static struct value text(const char *value)
{
    return (struct value){value && *value ? TEXT : UNKNOWN, 0, value};
}

static uint64_t rounded(double value)
{
    return value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
}

static struct row row_of_entry(const struct gp_summary *summary, const struct gp_entry *entry)
{
    const struct gp_durations *times = &entry->durations;
    bool has_device_time = gp_has_device_time(summary, entry);
    return (struct row){
        .name = text(entry->name),
        .count = number(entry->count),
        .total_ns = NUMBER_IF(times->count, times->total),
        .mean_ns = NUMBER_IF(times->count, gp_durations_mean(times)),
        .min_ns = NUMBER_IF(times->count, times->min),
        .max_ns = NUMBER_IF(times->count, times->max),
        .p50_ns = NUMBER_IF(times->count, gp_durations_percentile(times, 50)),
        .p99_ns = NUMBER_IF(times->count, gp_durations_percentile(times, 99)),
        .unfinished = number(entry->unfinished),
        .failed = number(entry->failed),
        .self_ns = NUMBER_IF(gp_has_self_time(entry), entry->self_ns),
        .device_ns = NUMBER_IF(has_device_time, entry->owned.total_ns),
        .device_count =
            NUMBER_IF(has_device_time || (gp_knows_owners(summary) && entry->owned.count),
                      entry->owned.count),
        .bytes = NUMBER_IF(entry->sized, entry->bytes),
        .bytes_per_second = NUMBER_IF(entry->sized_ns, rounded(gp_bytes_per_second(entry))),
        .pageable = NUMBER_IF(entry->pageable, entry->pageable),
        .short_name = text(entry->short_name),
        .symbol = text(entry->symbol),
        .api = text(gp_api_name(entry->api)),
        .other = flag(entry->is_other),
        .nested = number(entry->inner),
        .nested_ns = number(entry->inner_ns),
    };
}

static struct value covered(const struct gp_union *set)
{
    return NUMBER_IF(set->count, set->covered_ns);
}

static struct row row_of_device(const struct gp_summary *summary,
                                const struct gp_device_summary *device)
{
    const struct gp_device *view = device->view;
    const struct gp_busy *busy = &device->busy;
    return (struct row){
        .name = text(view->name),
        .api = text(gp_api_name(view->api)),
        .device = number(view->number),
        .host = text(view->process->host),
        .identity = text(view->identity),
        .processes = number(device->process_count),
        .busy_ns = covered(&busy->all),
        .kernels_ns = covered(&busy->of_class[GP_WORK_KERNEL]),
        .copies_ns = covered(&busy->of_class[GP_WORK_COPY]),
        .span_ns = NUMBER_IF(busy->all.count, busy->all.end_ns - busy->begin_ns),
        .untimed = number(device->untimed),
        .wall_ns = NUMBER_IF(summary->wall_ns, summary->wall_ns),
    };
}

/* ---- CSV ---- */

static void put_csv_value(struct gp_output *output, bool on_terminal, struct value value)
{
    gp_put_char(output, ',');
    if (value.type == TEXT)
        gp_put_field(output, value.text, on_terminal, gp_put_csv_field);
    else if (value.type != UNKNOWN)
        gp_put_unsigned(output, value.number);
}

static void put_csv_row(struct gp_output *output, bool on_terminal, const char *key,
                        unsigned section, struct row row)
{
    gp_put_text(output, key);
#define X(field, sections) \
    put_csv_value(output, on_terminal, section &(sections) ? row.field : (struct value){0});
    FIELDS(X)
#undef X
    gp_put_text(output, "\r\n");
}

void gp_report_csv(struct gp_output *output, const struct gp_summary *summary)
{
    bool on_terminal = isatty(output->descriptor);
#define X(field, sections) "," #field
    gp_put_text(output, "section" FIELDS(X) "\r\n");
#undef X
    put_csv_row(output, on_terminal, "recording", RECORDING,
                (struct row){.name = text(summary->catalog->command),
                             .wall_ns = NUMBER_IF(summary->wall_ns, summary->wall_ns),
                             .whole = flag(summary->catalog->whole)});
    for (size_t i = 0; i < summary->devices.count; i++)
        put_csv_row(output, on_terminal, "devices", DEVICES,
                    row_of_device(summary, &summary->devices.items[i]));
    for (unsigned id = 0; id < GP_SECTION_COUNT; id++)
        for (size_t i = 0; i < summary->sections[id].entries.count; i++)
            put_csv_row(output, on_terminal, gp_section_keys[id], 1U << id,
                        row_of_entry(summary, &summary->sections[id].entries.items[i]));
}

/* ---- JSON ---- */

static void put_json_value(struct gp_json *json, const char *key, struct value value)
{
    if (value.type == TEXT)
        gp_json_text(json, key, value.text);
    else if (value.type == FLAG)
        gp_json_flag(json, key, value.number);
    else
        gp_json_number_or_null(json, key, value.type == NUMBER, value.number);
}

static void put_json_row(struct gp_json *json, unsigned section, struct row row)
{
    gp_json_open(json, NULL, '{');
#define X(field, sections)    \
    if (section & (sections)) \
        put_json_value(json, #field, row.field);
    FIELDS(X)
#undef X
    gp_json_close(json, '}');
}

void gp_report_json(struct gp_output *output, const struct gp_summary *summary)
{
    struct gp_json json = gp_json_begin(output);
    put_json_value(&json, "command", text(summary->catalog->command));
    put_json_value(&json, "job", text(summary->catalog->job));
    gp_json_number_or_null(&json, "wall_ns", summary->wall_ns, summary->wall_ns);
    gp_json_verdict(&json, summary->catalog);
    gp_json_open(&json, "devices", '[');
    for (size_t i = 0; i < summary->devices.count; i++)
        put_json_row(&json, DEVICES, row_of_device(summary, &summary->devices.items[i]));
    gp_json_close(&json, ']');
    for (unsigned id = 0; id < GP_SECTION_COUNT; id++) {
        gp_json_open(&json, gp_section_keys[id], '[');
        for (size_t i = 0; i < summary->sections[id].entries.count; i++)
            put_json_row(&json, 1U << id,
                         row_of_entry(summary, &summary->sections[id].entries.items[i]));
        gp_json_close(&json, ']');
    }
    gp_json_end(&json);
}
