/* Prints the raw argument bytes of a call, by the layout that was recorded with its function. */
#include <inttypes.h>

#include "reader/state.h"

static void print_value(struct gp_bytes *text, unsigned type, const uint8_t *bytes, size_t size)
{
    union {
        uint64_t number;
        float narrow;
        double wide;
        uint32_t sizes[3];
    } value = {.sizes = {0}};
    memcpy(&value, bytes, GP_MIN(size, sizeof value));
    bool is_scalar = size && size <= sizeof value.number;
    if (is_scalar && type == GP_VALUE_UNSIGNED) {
        gp_bytes_print(text, "%" PRIu64, value.number);
    } else if (is_scalar && type == GP_VALUE_SIGNED) {
        uint64_t sign = UINT64_C(1) << (8 * size - 1);
        gp_bytes_print(text, "%" PRId64, (int64_t)((value.number ^ sign) - sign));
    } else if (is_scalar && type == GP_VALUE_POINTER) {
        gp_bytes_print(text, "0x%" PRIx64, value.number);
    } else if (is_scalar && type == GP_VALUE_HANDLE) {
        gp_bytes_print(text, "{handle=%" PRIu64 "}", value.number);
    } else if (is_scalar && type == GP_VALUE_FLOAT) {
        gp_bytes_print(text, "%g", size == sizeof value.narrow ? (double)value.narrow : value.wide);
    } else if (size == sizeof value.sizes && type == GP_VALUE_DIM3) {
        gp_bytes_print(text, "{%" PRIu32 ", %" PRIu32 ", %" PRIu32 "}", value.sizes[0],
                       value.sizes[1], value.sizes[2]);
    } else {
        for (size_t i = 0; i < size; i++)
            gp_bytes_print(text, "%s%02x%s", i ? "" : "<", bytes[i], i + 1 < size ? "" : ">");
    }
}

char *gp_format_arguments(const struct gp_function *function, const uint8_t *bytes, size_t size)
{
    struct gp_bytes text = {0};
    gp_bytes_print(&text, "%s", "");
    for (size_t i = 0; i < function->definition->parameter_count; i++) {
        struct gp_parameter_layout layout = function->definition->parameters[i];
        if ((size_t)layout.offset + layout.size > size)
            continue;
        gp_bytes_print(&text, "%s%s=", text.count ? ", " : "", function->parameter_names[i]);
        print_value(&text, layout.type, bytes + layout.offset, layout.size);
    }
    return (char *)text.items;
}
