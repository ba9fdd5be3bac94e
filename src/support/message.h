/* Messages of the gpuprof command: one line on stderr, after "gpuprof: ". */
#ifndef GP_SUPPORT_MESSAGE_H
#define GP_SUPPORT_MESSAGE_H

#include <stdint.h>

#define GP_EXIT_BAD_INPUT 2 /* bad usage, unreadable input, unwritable output */

/* What gp_fatal exits with. */
extern int gp_fatal_status;

/* If set, gp_fatal gives its message to this, and does not print it. */
extern void (*gp_fatal_listener)(const char *message);

void gp_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void gp_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline const char *gp_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
