#include "analysis/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define RANKS_WIDTH 24
#define FEW_RANKS 8

struct gp_short_text gp_figure(const char *format, ...)
{
    struct gp_short_text result;
    va_list values;
    va_start(values, format);
    vsnprintf(result.text, sizeof result.text, format, values);
    va_end(values);
    return result;
}

/* Three digits, in the largest of the NULL-terminated `units` that leaves one before the point. */
static struct gp_short_text scaled(double value, const char *const *units)
{
    const char *const *unit = units;
    for (; value >= 999.5 && unit[1]; unit++)
        value /= 1000;
    int decimals = unit == units || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return gp_figure("%.*f%s", decimals, value, *unit);
}

struct gp_short_text gp_duration_figure(uint64_t ns)
{
    return scaled((double)ns, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct gp_short_text gp_size_figure(double bytes)
{
    return scaled(bytes, (const char *const[]){"B", "kB", "MB", "GB", "TB", "PB", NULL});
}

struct gp_short_text gp_share_figure(uint64_t part, uint64_t whole)
{
    if (!whole)
        return gp_figure(GP_NOT_MEASURED);
    double share = 100 * (double)part / (double)whole;
    return part && share < 0.05 ? gp_figure("<0.1%%") : gp_figure("%.*f%%", share < 99.95, share);
}

static struct gp_short_text plain(double value)
{
    double size = fabs(value);
    if (size < 999.5 || size >= 1e21)
        return gp_figure("%.3g", value);
    return gp_figure(
        "%s%s", value < 0 ? "-" : "",
        scaled(size, (const char *const[]){"", "k", "M", "G", "T", "P", "E", NULL}).text);
}

struct gp_short_text gp_counter_figure(double value, const char *unit)
{
    static const char *const kept[] = {"B", "B/s", "FLOP", "FLOP/s"};
    if (!isfinite(value))
        return gp_figure(GP_NOT_MEASURED);
    if (!strcmp(unit, "%") && fabs(value) < 1000)
        return gp_figure("%.*f%%", fabs(value) < 99.95, value);
    if (!strcmp(unit, "ns") && value >= 0 && value < 0x1p63)
        return gp_duration_figure((uint64_t)value);
    if (!strcmp(unit, "KiB"))
        return gp_figure("%sB", plain(1024 * value).text);
    for (size_t i = 0; i < GP_COUNT_OF(kept); i++)
        if (!strcmp(unit, kept[i]))
            return gp_figure("%s%s", plain(value).text, unit);
    return gp_figure("%s%s", plain(value).text, strcmp(unit, "%") ? "" : "%");
}

static int by_number(const void *left, const void *right)
{
    return GP_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void gp_sort_numbers(struct gp_numbers *numbers)
{
    size_t count = numbers->count;
    if (!count)
        return;
    qsort(numbers->items, count, sizeof *numbers->items, by_number);
    numbers->count = 1;
    for (size_t i = 1; i < count; i++)
        if (numbers->items[i] != numbers->items[numbers->count - 1])
            numbers->items[numbers->count++] = numbers->items[i];
}

void gp_add_numbers(struct gp_bytes *text, const struct gp_numbers *numbers, size_t width)
{
    const uint32_t *items = numbers->items;
    size_t start = text->count;
    for (size_t first = 0, last = 0; first < numbers->count; first = ++last) {
        if (text->count - start >= width) {
            gp_bytes_print(text, "," GP_ELLIPSIS);
            return;
        }
        while (last + 1 < numbers->count && items[last + 1] == items[last] + 1)
            last++;
        gp_bytes_print(text, "%s%" PRIu32, first ? "," : "", items[first]);
        if (last > first)
            gp_bytes_print(text, "-%" PRIu32, items[last]);
    }
}

void gp_add_ranks(struct gp_bytes *text, const struct gp_numbers *ranks)
{
    gp_bytes_print(text, ranks->count == 1 ? "rank " : "ranks ");
    gp_add_numbers(text, ranks, RANKS_WIDTH);
    if (ranks->count > FEW_RANKS)
        gp_bytes_print(text, " (%s)", gp_grouped(ranks->count).text);
}
