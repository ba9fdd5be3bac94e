#include "reader/parcel.h"

#include "reader/state.h"
#include "support/message.h"

const void *gp_next_bytes(struct gp_parcel *parcel, size_t size)
{
    if (size > parcel->bytes.count - parcel->loaded)
        gp_fatal("a host's results are incomplete; do all ranks run the same gpuprof-mpi?");
    parcel->loaded += size;
    return parcel->bytes.items + parcel->loaded - size;
}

void gp_save_number(struct gp_parcel *parcel, uint64_t number)
{
    GP_SAVE(parcel, number);
}

uint64_t gp_load_number(struct gp_parcel *parcel)
{
    uint64_t number;
    GP_LOAD(parcel, number);
    return number;
}

void gp_save_text(struct gp_parcel *parcel, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    gp_save_number(parcel, size);
    gp_save_bytes(parcel, text, size);
}

const char *gp_next_text(struct gp_parcel *parcel)
{
    size_t size = gp_load_number(parcel);
    return size ? gp_next_bytes(parcel, size) : NULL;
}

static struct gp_name load_with(struct gp_parcel *parcel,
                                struct gp_name (*intern)(struct gp_names *, const char *, size_t))
{
    size_t size = gp_load_number(parcel);
    return size ? intern(&parcel->whole->names, gp_next_bytes(parcel, size), size - 1)
                : (struct gp_name){0};
}

struct gp_name gp_load_name(struct gp_parcel *parcel)
{
    return load_with(parcel, gp_intern);
}

struct gp_name gp_load_marker(struct gp_parcel *parcel)
{
    return load_with(parcel, gp_intern_marker);
}

struct gp_name gp_load_known_name(struct gp_parcel *parcel)
{
    return load_with(parcel, gp_known_name);
}

const char *gp_load_text(struct gp_parcel *parcel)
{
    return gp_load_name(parcel).text;
}

uint32_t gp_path_in_whole(struct gp_parcel *parcel, uint32_t parent, uint32_t name_id)
{
    return gp_extend_path(&parcel->whole->names, parent, name_id);
}

#define SAVE_AND_LOAD(kind, array)                                                          \
    void gp_save_##kind(struct gp_parcel *parcel, const struct gp_##kind *(kind))           \
    {                                                                                       \
        gp_save_number(parcel, (kind) ? (kind)->index + UINT64_C(1) : 0);                   \
    }                                                                                       \
    const struct gp_##kind *gp_load_##kind(struct gp_parcel *parcel)                        \
    {                                                                                       \
        uint64_t place = gp_load_number(parcel);                                            \
        return place ? parcel->whole->array.items[parcel->first_##kind + place - 1] : NULL; \
    }

SAVE_AND_LOAD(process, processes)
SAVE_AND_LOAD(thread, threads)
SAVE_AND_LOAD(device, devices)
SAVE_AND_LOAD(stream, streams)
