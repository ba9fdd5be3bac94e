#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "format/diagnosis.h"

void gp_backend_diagnose(gp_finding_printer *print)
{
    static const char in_this_module;
    Dl_info self;
    dladdr(&in_this_module, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    char roctx[PATH_MAX];
    snprintf(roctx, sizeof roctx, "%.*srocm/lib/libroctx64.so.4",
             slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname);

    if (dlopen(roctx, RTLD_NOW)) {
        print(GP_FINDING_WORKS, "rocTX, through %s", roctx);
    } else {
        print(GP_FINDING_BROKEN, "rocTX: %s", dlerror());
        print(GP_FINDING_REMEDY, "install gpuprof again, and move its folders only together");
    }
    print(GP_FINDING_WORKS, "NVTX 2 and 3, through %s", self.dli_fname);
}
