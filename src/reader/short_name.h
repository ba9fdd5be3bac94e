/* Kernel names for display. */
#ifndef GP_READER_SHORT_NAME_H
#define GP_READER_SHORT_NAME_H

#include <stddef.h>

#define GP_SHORT_NAME_LIMIT 96 /* bytes */

/* A demangled name without its return type and parameters. A long one also loses its namespaces;
 * if that is not enough, it is folded and ends in a hash of the full name, such as " #3fa2c1".
 * Takes any text. The caller frees the result. */
char *gp_short_name(const char *demangled);

/* The same in at most `limit` bytes, which is 16 or more. */
char *gp_short_name_within(const char *demangled, size_t limit);

/* That ending, for any name. */
struct gp_name_tag {
    char text[sizeof " #3fa2c1"];
};
struct gp_name_tag gp_name_tag(const char *full_name);

#endif
