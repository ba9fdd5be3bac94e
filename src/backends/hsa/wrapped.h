/* A function in one of AMD's dispatch tables. wrappers.py makes these from a functions.txt. */
#ifndef GP_HSA_WRAPPED_H
#define GP_HSA_WRAPPED_H

#include "agent/backend.h"

typedef void gp_any_function(void);

struct gp_dim3 {
    uint32_t x, y, z;
};

enum gp_result_kind {
    GP_RESULT_NONE, /* void, or a struct */
    GP_RESULT_STATUS,
    GP_RESULT_VALUE
};

struct gp_wrapped {
    struct gp_function definition;
    gp_any_function *wrapper; /* calls the back end's enter, `next`, and its leave */
    gp_any_function *next;
    uint16_t slot; /* in the newest layout of its table */
    uint8_t table;
    uint8_t result_kind;
    uint8_t role; /* the back end's own */
};

#endif
