/* A shared library, which has a copy of NVTX of its own. */
int library_push(const char *domain, const char *text);
int library_pop(const char *domain);
