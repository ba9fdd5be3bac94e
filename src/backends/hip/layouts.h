/* Where HIP's callbacks put arguments. wrappers.py makes these lists from functions.txt. */
#ifndef GP_HIP_LAYOUTS_H
#define GP_HIP_LAYOUTS_H

#include <stdint.h>

#define GP_HIP_ARGUMENTS_LIMIT 128 /* the size of any function's, once packed */

struct gp_hip_release {
    uint16_t number; /* major * 100 + minor */
    uint16_t data_size;
};

enum {
    GP_HIP_ABSENT = 0x8000,
    GP_HIP_STRING = 0x4000 /* added to the offset of a copy, which is ours to free */
};

struct gp_hip_offsets {
    uint16_t function;
    uint16_t first_release;
    uint16_t last_release;
    const uint16_t *offsets;
};

/* Both end with a zeroed entry. */
extern const struct gp_hip_release gp_hip_releases[];
extern const struct gp_hip_offsets gp_hip_offsets[];

#endif
