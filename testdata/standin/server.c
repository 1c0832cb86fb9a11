/* A stand-in for a headless server, which tests compile and link with a companion and libm.
 * It holds a pack open, and writes a log, a cache and a database where the engine would.
 * With "--Test.Stay 1" it adds a record for each line of its input, and ends with that.
 */
#define LIBRARY
#include "standin.c"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int companion_version(void);

static char **arguments;
static char text[sizeof config + 2] = "\n";

static char *setting(const char *key) {
    char *value = NULL, start[100];
    for (char **next = arguments + 1; next[0] && next[1]; next++) {
        if (!strncmp(next[0], "--", 2) && !strcmp(next[0] + 2, key)) {
            value = next[1];
        }
    }
    snprintf(start, sizeof start, "\n%s=", key);
    char *line = strstr(text, start);
    if (!value && line) {
        line += strlen(start);
        value = strndup(line, strcspn(line, "\n"));
    }
    return value;
}

static char *joined(const char *dir, const char *name) {
    char *path = malloc(strlen(dir) + strlen(name) + 2);
    sprintf(path, "%s/%s", dir, name);
    return path;
}

static FILE *opened(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(1);
    }
    return file;
}

int main(int count, char **given) {
    arguments = given;
    for (size_t i = 0; i < sizeof config; i++) {
        text[i + 1] = ((const volatile char *)&config)[i];
    }
    char *root = setting("Common.UserWritablePath"), *shared = setting("Common.ResourcesPath");
    char *own = joined(shared ? shared : setting("Baking.ServerResources"), "ServerData.fores");
    char *served = joined(shared ? joined(shared, "Client") : setting("Baking.ClientResources"), "Art.fores");
    char *payloads = setting(shared ? "Common.PlatformBinariesPath" : "Baking.PlatformBinaries");
    char *database = strchr(setting("Server.DbStorage"), ' ') + 1, *version = setting("Common.GameVersion");

    fprintf(opened(joined(root ? root : ".", "Server.log"), "w"), "%s %d %.0f\n", version, companion_version() != 0, cbrt(count));
    fputs(version, opened("Server_Health.txt", "w"));
    mkdir(database, 0755);
    char line[100];
    do {
        fclose(opened(own, "r"));
        fclose(opened(served, "r"));
        fclose(opened(joined(payloads, "Linux-x64/MyGame.so"), "r"));
        FILE *records = opened(joined(database, "records"), "a");
        fprintf(records, "%s\n", version);
        fclose(records);
        printf("serving %s as %d\n", version, getuid());
        fflush(NULL);
    } while (setting("Test.Stay") && fgets(line, sizeof line, stdin));
    return 0;
}
