/* A stand-in for the AppImage runtime. Like the real one, it finds the SquashFS from its own ELF header.
 * It only answers --appimage-offset.
 */
#include <link.h>
#include <stdio.h>

extern const ElfW(Ehdr) __ehdr_start;

int main(void) {
    printf("%lu\n", (unsigned long)(__ehdr_start.e_shoff + __ehdr_start.e_shentsize * __ehdr_start.e_shnum));
    return 0;
}
