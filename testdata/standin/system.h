/* Writing and exiting with no C library, so that no SDK is needed. */

#if defined(_WIN32)

#define ENTRY
/* Wine exits with 0 when it cannot run a program, so success is not 0. */
#define PACKAGED_STATUS 42

__declspec(dllimport) void *__stdcall GetStdHandle(int which);
__declspec(dllimport) int __stdcall WriteFile(void *file, const volatile void *data, long size, long *done, void *overlapped);
__declspec(dllimport) void __stdcall ExitProcess(int status);

static void write_out(const volatile char *text, long size) {
    long done;
    WriteFile(GetStdHandle(-11), text, size, &done, 0);
}

static void quit(int status) { ExitProcess(status); }

#elif defined(__wasm__)

#define ENTRY __attribute__((export_name("start")))
#define PACKAGED_STATUS 0

__attribute__((import_name("write_out"))) void write_out(const volatile char *text, long size);
__attribute__((import_name("quit"))) void quit(int status);

#else

#define PACKAGED_STATUS 0

#if defined(__APPLE__) && defined(__x86_64__)
enum { CALL_WRITE = 0x2000004, CALL_EXIT = 0x2000001 };
#elif defined(__x86_64__)
enum { CALL_WRITE = 1, CALL_EXIT = 60 };
#elif defined(__linux__) && defined(__aarch64__)
enum { CALL_WRITE = 64, CALL_EXIT = 93 };
#else
enum { CALL_WRITE = 4, CALL_EXIT = 1 };
#endif

#if defined(__x86_64__)
#define ENTRY __attribute__((force_align_arg_pointer))
#define TRAP "syscall"
#define NUMBER "rax"
#define FIRST "rdi"
#define SECOND "rsi"
#define THIRD "rdx"
#define CLOBBERED "rcx", "r11", "memory"
#elif defined(__i386__)
#define ENTRY
#define TRAP "int $0x80"
#define NUMBER "eax"
#define FIRST "ebx"
#define SECOND "ecx"
#define THIRD "edx"
#define CLOBBERED "memory"
#else
#define ENTRY
#define TRAP "svc #0"
#if defined(__APPLE__)
#define NUMBER "x16"
#elif defined(__aarch64__)
#define NUMBER "x8"
#else
#define NUMBER "r7"
#endif
#ifdef __aarch64__
#define FIRST "x0"
#define SECOND "x1"
#define THIRD "x2"
#else
#define FIRST "r0"
#define SECOND "r1"
#define THIRD "r2"
#endif
#define CLOBBERED "memory"
#endif

static void system_call(long call, long a, long b, long c) {
    register long number __asm__(NUMBER) = call;
    register long first __asm__(FIRST) = a;
    register long second __asm__(SECOND) = b;
    register long third __asm__(THIRD) = c;
    __asm__ volatile(TRAP : "+r"(number), "+r"(first), "+r"(second), "+r"(third) : : CLOBBERED);
}

static void write_out(const volatile char *text, long size) { system_call(CALL_WRITE, 1, (long)text, size); }

static void quit(int status) { system_call(CALL_EXIT, status, 0, 0); }

#endif
