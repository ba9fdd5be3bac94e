/* What one host's reader found, as bytes for the reader of the whole recording, which may be in
 * another process of the same program. Load in the order of saving. */
#ifndef GP_READER_PARCEL_H
#define GP_READER_PARCEL_H

#include "reader/samples.h"
#include "support/memory.h"

struct gp_parcel {
    struct gp_bytes bytes;
    size_t loaded;
    /* While loading: the whole, and the numbers that it gave to the first of each in this part */
    struct gp_reader *whole;
    uint32_t first_process, first_thread, first_device, first_physical, first_stream;
    int64_t align_ns; /* that its processes will have */
    /* Likewise, by their numbers in the part */
    GP_ARRAY(const struct gp_location *) locations;
    GP_ARRAY(uint32_t) stacks;
};

static inline void gp_save_bytes(struct gp_parcel *parcel, const void *data, size_t size)
{
    gp_bytes_add(&parcel->bytes, data, size);
}

/* Unaligned, and valid as long as the parcel. */
const void *gp_next_bytes(struct gp_parcel *parcel, size_t size) __attribute__((returns_nonnull));

/* For a variable or a struct. Pointers in it must then be saved and loaded as below. */
#define GP_SAVE(parcel, object) gp_save_bytes(parcel, &(object), sizeof(object))
#define GP_LOAD(parcel, object) \
    ((void)memcpy(&(object), gp_next_bytes(parcel, sizeof(object)), sizeof(object)))

/* The same with those pointers: POINTERS(X) is X(text or process or ..., member) for each. */
#define GP_SAVE_POINTER(kind, member) gp_save_##kind(parcel_, item_->member);
#define GP_LOAD_POINTER(kind, member) item_->member = gp_load_##kind(parcel_);
#define GP_SAVE_WITH(parcel, object, POINTERS) GP_WITH(GP_SAVE, parcel, object, POINTERS)
#define GP_LOAD_WITH(parcel, object, POINTERS) GP_WITH(GP_LOAD, parcel, object, POINTERS)
#define GP_WITH(VERB, parcel, object, POINTERS) \
    do {                                        \
        struct gp_parcel *parcel_ = (parcel);   \
        __auto_type item_ = &(object);          \
        VERB(parcel_, *item_);                  \
        POINTERS(VERB##_POINTER)                \
    } while (0)

/* Loops over the items of a GP_ARRAY, and over as many as were saved so. */
#define GP_SAVE_EACH(parcel, array, i) \
    for (size_t i = (gp_save_number(parcel, (array).count), 0); (i) < (array).count; (i)++)
#define GP_LOAD_EACH(parcel) for (uint64_t left_ = gp_load_number(parcel); left_; left_--)

void gp_save_number(struct gp_parcel *parcel, uint64_t number);
uint64_t gp_load_number(struct gp_parcel *parcel);

/* Any of these may be NULL. What is loaded lives as long as the whole's reader, and equal text has
 * one address. */
void gp_save_text(struct gp_parcel *parcel, const char *text);
const char *gp_load_text(struct gp_parcel *parcel);
void gp_save_process(struct gp_parcel *parcel, const struct gp_process *process);
const struct gp_process *gp_load_process(struct gp_parcel *parcel);
void gp_save_thread(struct gp_parcel *parcel, const struct gp_thread *thread);
const struct gp_thread *gp_load_thread(struct gp_parcel *parcel);
void gp_save_device(struct gp_parcel *parcel, const struct gp_device *device);
const struct gp_device *gp_load_device(struct gp_parcel *parcel);
void gp_save_stream(struct gp_parcel *parcel, const struct gp_stream *stream);
const struct gp_stream *gp_load_stream(struct gp_parcel *parcel);

/* Three more ways to load saved text. The first gives it an id of the whole. So does the second,
 * within the limits on marker text; past them, or with the third, text that has no id yet gets
 * none, and lasts only as long as the parcel. */
struct gp_name gp_load_name(struct gp_parcel *parcel);
struct gp_name gp_load_marker(struct gp_parcel *parcel);
struct gp_name gp_load_known_name(struct gp_parcel *parcel);

/* Or as it lies in the parcel, which is the fastest. */
const char *gp_next_text(struct gp_parcel *parcel);

/* The whole's node of the tree of ranges with that parent and name. */
uint32_t gp_path_in_whole(struct gp_parcel *parcel, uint32_t parent, uint32_t name_id);

#endif
