/* A stand-in for an engine binary. build.sh compiles it with one of:
 *   PROGRAM     prints its build name and config
 *   RUNTIME     a client runtime
 *   LIBRARY     another engine library, such as the baker
 *   COMPANION   a third party's library: nothing to patch
 */

#define KEEP __attribute__((used)) static volatile

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

/* The sample game overwrites this, so that no two of its binaries are equal. */
KEEP char stamp[] = "stand-in:0000000000000000000000000000000000000000000000000000000000000000";

#ifdef COMPANION

EXPORT int companion_version(void) { return stamp[9]; }

#else

#define RAMP_AT(i) ((i) + 42) % 200
#define RAMP_5(i) RAMP_AT(i), RAMP_AT(i + 1), RAMP_AT(i + 2), RAMP_AT(i + 3), RAMP_AT(i + 4)
#define RAMP_25(i) RAMP_5(i), RAMP_5(i + 5), RAMP_5(i + 10), RAMP_5(i + 15), RAMP_5(i + 20)
#define RAMP_100(i) RAMP_25(i), RAMP_25(i + 25), RAMP_25(i + 50), RAMP_25(i + 75)
#define RAMP {RAMP_100(0), RAMP_100(100)}

KEEP unsigned char embedded[250][200] = {[0 ... 249] = RAMP};

KEEP struct {
    char start[24], filler[20000 - 24 - 23], end[23];
} config = {"###InternalConfig###1234", {[0 ... 20000 - 24 - 23 - 1] = '0'}, "###InternalConfigEnd###"};

KEEP struct {
    char marker[17], filler[110], end;
} build_name = {"###NotPackaged###", {[0 ... 109] = '#'}, 0};

static int starts_with(const volatile char *text, const char *prefix) {
    while (*prefix && *text == *prefix) {
        text++, prefix++;
    }
    return !*prefix;
}

/* Like the engine, this holds the two short texts a second time. */
__attribute__((optnone, noinline)) static int is_packaged(void) {
    return !starts_with(build_name.marker + 3, "NotPackaged") &&
           !starts_with(config.start, "###InternalConfig###") && stamp[0] + embedded[0][0] > 0;
}

#endif

#ifdef RUNTIME
EXPORT int FO_QueryClientRuntimeExports(void) { return is_packaged(); }
#endif

#ifdef LIBRARY
EXPORT int FO_BakeResources(void) { return is_packaged(); }
#endif

#ifdef PROGRAM
#include "system.h"

static void print(const volatile char *text) {
    long size = 0;
    while (text[size]) {
        size++;
    }
    write_out(text, size);
}

ENTRY void start(void) {
    if (!is_packaged()) {
        print("not packaged\n");
        quit(3);
    }
    const volatile char *text = (const volatile char *)&config;
    long size = sizeof config;
    while (size > 0 && text[size - 1] == '#') {
        size--;
    }
    print("build name: ");
    print(build_name.marker);
    print("\n");
    write_out(text, size);
    quit(PACKAGED_STATUS);
}
#endif
