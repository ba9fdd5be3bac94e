/* The protobuf wire format. Each function writes at `out`, where the caller has made room, and
 * returns the end of what it wrote. */
#ifndef GP_EXPORT_PROTOBUF_H
#define GP_EXPORT_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "support/macros.h"

#define GP_PROTO_VARINT_LIMIT 10
/* The most that a field takes, apart from its bytes or nested fields. */
#define GP_PROTO_FIELD_LIMIT (2 + GP_PROTO_VARINT_LIMIT)

enum gp_proto_wire_type {
    GP_PROTO_VARINT = 0,
    GP_PROTO_FIXED64 = 1,
    GP_PROTO_SIZED = 2
};

static inline uint8_t *gp_proto_varint(uint8_t *out, uint64_t value)
{
    for (; value > 127; value >>= 7)
        *out++ = (uint8_t)(value | 128);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint8_t *gp_proto_number(uint8_t *out, unsigned field, uint64_t value)
{
    return gp_proto_varint(gp_proto_varint(out, field << 3 | GP_PROTO_VARINT), value);
}

static inline uint8_t *gp_proto_double(uint8_t *out, unsigned field, double value)
{
    out = gp_proto_varint(out, field << 3 | GP_PROTO_FIXED64);
    memcpy(out, &value, sizeof value);
    return out + sizeof value;
}

static inline uint8_t *gp_proto_bytes(uint8_t *out, unsigned field, const void *data, size_t size)
{
    out = gp_proto_varint(gp_proto_varint(out, field << 3 | GP_PROTO_SIZED), size);
    memcpy(out, data, size);
    return out + size;
}

/* Opens a nested message. Its fields go at the result, which gp_proto_close takes as `body`. */
static inline uint8_t *gp_proto_open(uint8_t *out, unsigned field)
{
    return gp_proto_varint(out, field << 3 | GP_PROTO_SIZED) + 1;
}

/* One byte was left for the size, which nearly always does; a longer body is moved along. */
static inline uint8_t *gp_proto_close(uint8_t *out, uint8_t *body)
{
    size_t size = (size_t)(out - body);
    if (GP_LIKELY(size < 128)) {
        body[-1] = (uint8_t)size;
        return out;
    }
    size_t extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7)
        extra++;
    memmove(body + extra, body, size);
    gp_proto_varint(body - 1, size);
    return out + extra;
}

#endif
