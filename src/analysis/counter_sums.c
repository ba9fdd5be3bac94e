#include "analysis/counter_sums.h"

#include <math.h>
#include <stdlib.h>

#include "format/hash.h"
#include "metrics/catalogue.h"

/* What one row brings. */
struct values {
    const struct gp_counter *counters;
    size_t count;
    double weights[GP_WEIGHT_COUNT];
    bool is_imported;
};

/* ---- What a counter is ---- */

static const struct gp_counter *counter_named(const struct values *values, const char *name)
{
    for (size_t i = 0; i < values->count; i++)
        if (!strcmp(values->counters[i].name.text, name))
            return &values->counters[i];
    return NULL;
}

/* An instance, such as TCC_HIT[3], is like its counter. */
static const struct gp_catalogue_entry *entry_named(const char *name)
{
    size_t size = strcspn(name, "[");
    for (const struct gp_catalogue_entry *const *table = gp_catalogue; *table; table++)
        for (const struct gp_catalogue_entry *entry = *table; entry->name; entry++)
            if (!strncmp(entry->name, name, size) && !entry->name[size])
                return entry;
    return NULL;
}

/* NVIDIA's counts end in their roll-up, and its rates go on after that. */
static bool is_nvidia_rate(const char *name)
{
    static const char *const roll_ups[] = {".sum", ".avg", ".min", ".max"};
    const char *last = strrchr(name, '.');
    if (!last || !strstr(name, "__"))
        return false;
    for (size_t i = 0; i < GP_COUNT_OF(roll_ups); i++)
        if (!strcmp(last, roll_ups[i]))
            return false;
    return true;
}

/* A ratio that is weighted by its divisor gives the ratio of the totals. */
static enum gp_weight weight_of_rate(const char *name, const char *unit,
                                     const struct values *values)
{
    bool is_hit_rate = !strcmp(name, "l2_hit_rate") || !strcmp(name, "L2CacheHit");
    if (is_hit_rate && counter_named(values, "l2_lookups"))
        return GP_WEIGHT_L2_LOOKUPS;
    if (!strcmp(unit, "FLOP/B") && counter_named(values, "dram_bytes"))
        return GP_WEIGHT_DRAM_BYTES;
    return strstr(unit, "/wave") ? GP_WEIGHT_WORK_ITEMS : GP_WEIGHT_TIME;
}

/* Nothing says whether a user's own formula is a count or a rate, so it gets a plain mean. */
static struct gp_counter_column column_for(const struct gp_counter *counter,
                                           const struct values *values)
{
    const char *name = counter->name.text;
    const struct gp_catalogue_entry *entry = entry_named(name);
    struct gp_counter_column column = {name, counter->unit, false, GP_WEIGHT_EQUAL};
    if (!*column.unit && entry && entry->unit)
        column.unit = entry->unit;
    if (strpbrk(column.unit, "%/") || is_nvidia_rate(name))
        column.weight = weight_of_rate(name, column.unit, values);
    else
        column.is_count = entry || !(counter->is_metric || values->is_imported);
    return column;
}

static size_t column_of(struct gp_counter_sums *sums, const struct gp_counter *counter,
                        const struct values *values)
{
    uint32_t *place = GP_AT(sums->column_places, counter->name.id);
    if (!*place) {
        *GP_APPEND(sums->columns) = column_for(counter, values);
        *place = (uint32_t)sums->columns.count;
    }
    return *place - 1;
}

/* ---- Rows ---- */

/* NULL if it is new and there is no room. */
static struct gp_counted *subject_of(struct gp_counter_sums *sums, uint64_t key,
                                     const struct gp_counted *names)
{
    uint64_t place = gp_table_get(&sums->subject_places, key);
    if (place)
        return &sums->subjects.items[place - 1];
    if (sums->sum_count + sums->columns.count >= GP_COUNTER_SUM_LIMIT ||
        sums->subjects.count >= GP_MARKER_NAME_LIMIT)
        return NULL;
    struct gp_counted *subject = GP_APPEND(sums->subjects);
    *subject = *names;
    gp_table_put(&sums->subject_places, key, sums->subjects.count);
    return subject;
}

static uint64_t key_of_kernel(const struct gp_counted *names)
{
    return gp_hash(0, names->device->name, strlen(names->device->name)) << 32 | names->name.id;
}

static uint64_t key_of_readings(const struct gp_counted *names)
{
    return names->device->physical;
}

/* NULL if it is new and there is no room. */
static inline struct gp_counter_sum *sum_of(struct gp_counter_sums *sums,
                                            struct gp_counted *subject, size_t column)
{
    size_t more = column + 1 - GP_MIN(column + 1, subject->sums.count);
    if (sums->sum_count + more > GP_COUNTER_SUM_LIMIT)
        return NULL;
    sums->sum_count += more;
    return GP_AT(subject->sums, column);
}

static void add_value(struct gp_counter_sum *sum, const struct gp_counter *counter, double weight)
{
    double value = counter->value;
    if (isnan(value)) {
        if (!sum->missing++)
            sum->reason = counter->reason;
        return;
    }
    sum->least = sum->count ? fmin(sum->least, value) : value;
    sum->most = sum->count ? fmax(sum->most, value) : value;
    sum->count++;
    sum->total += value;
    if (weight > 0) {
        sum->weighted_total += weight * value;
        sum->weights += weight;
    }
}

static void add_values(struct gp_counter_sums *sums, struct gp_counted *subject,
                       struct values *values)
{
    for (size_t i = 0; i < values->count; i++) {
        const struct gp_counter *counter = &values->counters[i];
        size_t column = column_of(sums, counter, values);
        struct gp_counter_sum *sum = sum_of(sums, subject, column);
        if (!sum) {
            sums->left_out++;
            continue;
        }
        sums->values += !isnan(counter->value);
        enum gp_weight weight = sums->columns.items[column].weight;
        if (weight == GP_WEIGHT_DRAM_BYTES || weight == GP_WEIGHT_L2_LOOKUPS) {
            const struct gp_counter *divisor =
                counter_named(values, weight == GP_WEIGHT_DRAM_BYTES ? "dram_bytes" : "l2_lookups");
            values->weights[weight] = divisor ? divisor->value : 0;
        }
        add_value(sum, counter, values->weights[weight]);
    }
}

/* 0 if unknown. */
static uint32_t compute_units_of(struct gp_counter_sums *sums, const struct gp_device *device)
{
    uint32_t *known = GP_AT(sums->compute_units, device->index);
    if (!*known) {
        const char *text = gp_property(device->processor, "cu_count");
        *known = 1 + (text ? (uint16_t)strtoul(text, NULL, 10) : 0);
    }
    return *known - 1;
}

double gp_most_workgroups(const struct gp_work *work)
{
    double count = 1;
    for (size_t i = 0; i < 3; i++)
        count *= work->grid[i] ? ceil((double)work->grid[i] / GP_MAX(work->block[i], 1)) : INFINITY;
    return count;
}

void gp_sum_counters(struct gp_counter_sums *sums, const struct gp_work_row *row)
{
    const struct gp_device *device = row->stream->device;
    const uint64_t *grid = row->what->grid;
    uint64_t duration = row->end_ns - row->begin_ns;
    struct values values = {
        row->counters,
        row->details->counter_count,
        {[GP_WEIGHT_TIME] = (double)duration,
         [GP_WEIGHT_WORK_ITEMS] = (double)grid[0] * (double)grid[1] * (double)grid[2]},
        *device->process->origin};
    /* A runtime's own kernel is listed as a copy, but has a symbol. */
    bool is_kernel = row->what->work_class == GP_WORK_KERNEL || !*row->symbol.text;
    struct gp_name name = is_kernel ? row->name : row->symbol;
    struct gp_counted names = {name, is_kernel ? row->short_name.text : name.text,
                               .device = device};
    if (!name.id) /* its text does not last */
        names.name.text = names.short_name = "other";
    struct gp_counted *subject = subject_of(sums, key_of_kernel(&names), &names);
    if (!subject) {
        sums->left_out += values.count;
        return;
    }
    subject->count++;
    subject->timed += row->timed;
    subject->total_ns += duration;
    subject->timed_by_counter += !!(row->what->flags & GP_WORK_TIMED_BY_COUNTER);
    subject->brief_ns += duration < GP_BRIEF_NS ? duration : 0;
    subject->narrow_ns +=
        gp_most_workgroups(row->what) < compute_units_of(sums, device) ? duration : 0;
    add_values(sums, subject, &values);
}

void gp_sum_reading(struct gp_counter_sums *sums, const struct gp_reading_row *row)
{
    uint64_t duration = row->end_ns - row->begin_ns;
    struct values values = {.counters = row->counters,
                            .count = row->counter_count,
                            .weights = {[GP_WEIGHT_TIME] = (double)duration}};
    struct gp_counted names = {.name.text = row->device->name, .device = row->device};
    struct gp_counted *subject = subject_of(sums, key_of_readings(&names), &names);
    if (!subject) {
        sums->left_out += values.count;
        return;
    }
    subject->count++;
    subject->timed++;
    subject->total_ns += duration;
    add_values(sums, subject, &values);
}

/* ---- From a host to the whole ---- */

#define COLUMN(X) X(text, unit)
#define SUBJECT(X) X(device, device)
#define SUM(X) X(text, reason)

void gp_save_counter_sums(const struct gp_counter_sums *sums, struct gp_parcel *parcel)
{
    gp_save_number(parcel, sums->left_out);
    GP_SAVE_EACH (parcel, sums->columns, i) {
        gp_save_text(parcel, sums->columns.items[i].name);
        GP_SAVE_WITH(parcel, sums->columns.items[i], COLUMN);
    }
    GP_SAVE_EACH (parcel, sums->subjects, i) {
        const struct gp_counted *subject = &sums->subjects.items[i];
        GP_SAVE_WITH(parcel, *subject, SUBJECT);
        gp_save_text(parcel, subject->name.text);
        gp_save_text(parcel, subject->short_name);
        for (size_t column = 0; column < subject->sums.count; column++)
            GP_SAVE_WITH(parcel, subject->sums.items[column], SUM);
    }
}

void gp_merge_counter_sum(struct gp_counter_sum *into, const struct gp_counter_sum *from)
{
    if (!into->missing)
        into->reason = from->reason;
    into->missing += from->missing;
    if (!from->count)
        return;
    into->least = into->count ? fmin(into->least, from->least) : from->least;
    into->most = into->count ? fmax(into->most, from->most) : from->most;
    into->count += from->count;
    into->total += from->total;
    into->weighted_total += from->weighted_total;
    into->weights += from->weights;
}

/* Returns the whole's, or NULL if there is no room for it. */
static struct gp_counted *merge_subject(struct gp_counter_sums *sums, struct gp_parcel *parcel,
                                        const struct gp_counted *saved,
                                        uint64_t (*key_of)(const struct gp_counted *))
{
    struct gp_counted names = {gp_load_name(parcel), .device = saved->device};
    names.short_name = gp_load_text(parcel);
    names.name.id = saved->name.id ? names.name.id : 0;
    struct gp_counted *subject = subject_of(sums, key_of(&names), &names);
    if (!subject)
        return NULL;
    subject->count += saved->count;
    subject->timed += saved->timed;
    subject->total_ns += saved->total_ns;
    subject->timed_by_counter += saved->timed_by_counter;
    subject->narrow_ns += saved->narrow_ns;
    subject->brief_ns += saved->brief_ns;
    return subject;
}

static void merge(struct gp_counter_sums *sums, struct gp_parcel *parcel,
                  uint64_t (*key_of)(const struct gp_counted *))
{
    sums->left_out += gp_load_number(parcel);
    GP_ARRAY(size_t) columns = {0};
    GP_LOAD_EACH (parcel) {
        struct gp_name name = gp_load_name(parcel);
        struct gp_counter_column column;
        GP_LOAD_WITH(parcel, column, COLUMN);
        column.name = name.text;
        uint32_t *place = GP_AT(sums->column_places, name.id);
        if (!*place) {
            *GP_APPEND(sums->columns) = column;
            *place = (uint32_t)sums->columns.count;
        }
        *GP_APPEND(columns) = *place - 1;
    }
    GP_LOAD_EACH (parcel) {
        struct gp_counted saved;
        GP_LOAD_WITH(parcel, saved, SUBJECT);
        struct gp_counted *subject = merge_subject(sums, parcel, &saved, key_of);
        for (size_t i = 0; i < GP_MIN(saved.sums.count, columns.count); i++) {
            struct gp_counter_sum from, *into = NULL;
            GP_LOAD_WITH(parcel, from, SUM);
            if (subject && from.count + from.missing)
                into = sum_of(sums, subject, columns.items[i]);
            if (into)
                gp_merge_counter_sum(into, &from);
            sums->values += into ? from.count : 0;
            sums->left_out += into ? 0 : from.count + from.missing;
        }
    }
    free(columns.items);
}

void gp_merge_counter_sums(struct gp_counter_sums *sums, struct gp_parcel *parcel)
{
    merge(sums, parcel, key_of_kernel);
}

void gp_merge_readings(struct gp_counter_sums *sums, struct gp_parcel *parcel)
{
    merge(sums, parcel, key_of_readings);
}

/* ---- After the last row ---- */

static int by_time(const void *left, const void *right)
{
    const struct gp_counted *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return GP_COMPARE(b->total_ns, a->total_ns);
    if (a->count != b->count)
        return GP_COMPARE(b->count, a->count);
    int order = strcmp(a->name.text, b->name.text);
    return order ? order : GP_COMPARE(a->device->index, b->device->index);
}

void gp_finish_counter_sums(struct gp_counter_sums *sums)
{
    if (sums->subjects.count)
        qsort(sums->subjects.items, sums->subjects.count, sizeof(struct gp_counted), by_time);
}

void gp_free_counter_sums(struct gp_counter_sums *sums)
{
    for (size_t i = 0; i < sums->subjects.count; i++)
        free(sums->subjects.items[i].sums.items);
    free(sums->subjects.items);
    free(sums->columns.items);
    free(sums->column_places.items);
    free(sums->compute_units.items);
    gp_table_free(&sums->subject_places);
}

const struct gp_counter_sum *gp_sum_at(const struct gp_counted *subject, size_t column)
{
    static const struct gp_counter_sum none;
    return column < subject->sums.count ? &subject->sums.items[column] : &none;
}

double gp_counter_mean(const struct gp_counter_sum *sum)
{
    if (!sum->count)
        return NAN;
    return sum->weights > 0 ? sum->weighted_total / sum->weights : sum->total / (double)sum->count;
}

double gp_mean_named(const struct gp_counter_sums *sums, const struct gp_counted *subject,
                     const char *name)
{
    for (size_t i = 0; i < subject->sums.count; i++)
        if (!strcmp(sums->columns.items[i].name, name))
            return gp_counter_mean(&subject->sums.items[i]);
    return NAN;
}
