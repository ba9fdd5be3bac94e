/* For the command and the profiled process alike. Arguments may be evaluated twice. */
#ifndef GP_SUPPORT_MACROS_H
#define GP_SUPPORT_MACROS_H

#define GP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define GP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define GP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The linker puts the hot functions of a library side by side, and the cold ones out of their way.
 */
#define GP_HOT __attribute__((hot))
#define GP_COLD __attribute__((cold, noinline))

#endif
