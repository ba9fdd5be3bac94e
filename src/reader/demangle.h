/* C++ symbols, in bounded time and memory. */
#ifndef GP_READER_DEMANGLE_H
#define GP_READER_DEMANGLE_H

/* NULL if it is no C++ symbol, or past a limit. The caller frees the result. */
char *gp_demangle(const char *symbol);

#endif
