/* A stand-in for a client's host, which tests compile and link with a companion and libm.
 * It loads its runtime, opens a pack from the working directory, and writes a log below its root.
 */
#define LIBRARY
#include "standin.c"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int companion_version(void);

int main(int count, char **arguments) {
    char path[4096], *root = ".";
    for (int i = 1; i < count; i++) {
        printf("argument %s\n", arguments[i]);
        if (strstr(arguments[i - 1], "-Common.UserWritablePath")) {
            root = arguments[i];
        }
    }
    snprintf(path, sizeof path, "%s.so", arguments[0]);
    void *runtime = dlopen(path, RTLD_NOW);
    if (!runtime || !dlopen("libextra.so.1", RTLD_NOW)) {
        puts(dlerror());
        return 1;
    }
    int (*packaged)(void) = dlsym(runtime, "FO_QueryClientRuntimeExports");
    printf("packaged %d, companion %d, root %.0f\n", packaged(), companion_version() != 0, cbrt(27.0 + count / 100));
    printf("certificates %s\n", getenv("SSL_CERT_FILE"));
    if (!strcmp(root, "*")) {
        root = getenv("HOME");
    }
    mkdir(root, 0755);
    snprintf(path, sizeof path, "%s/client.log", root);
    return !fopen("Resources/Art.fores", "r") ? 2 : !fopen(path, "w") ? 3 : 0;
}
