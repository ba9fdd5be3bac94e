/* When a run recorded calls and device work. Its collector logs the switches for all processes in
 * one file. What one process switches by itself is among its own records: SWITCH. */
#ifndef GP_FORMAT_WINDOWS_H
#define GP_FORMAT_WINDOWS_H

#include <stdint.h>

#define GP_SWITCHES_FILE "switches" /* only if the run has ever been switched */

/* The file holds these in any order: under a ring, new ones overwrite the oldest. */
struct gp_logged_switch {
    uint64_t number; /* from 0 */
    uint64_t ns;
    uint64_t position; /* see control.h */
    uint64_t checksum;
};

/* The subject of a SWITCH record */
enum gp_switch_subject {
    GP_SWITCH_OWN,    /* the process switched itself; the first field is its position */
    GP_SWITCH_TRACES, /* with --light, the first launch of a window; the fields count all before */
    GP_SWITCH_SKIPS   /* likewise the first after it, some more, and the end of the image */
};

_Static_assert(sizeof(struct gp_logged_switch) == 32, "part of the file format");

#endif
