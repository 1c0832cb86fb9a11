#!/bin/sh
# Rebuilds internal/demo/sample/standins.zip. Needs Debian's clang, lld, llvm, mono-devel and zip.
set -eu
source=$(cd "$(dirname "$0")" && pwd)
archive=$source/../../internal/demo/sample/standins.zip
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$source/standin.c" "$source/system.h" "$work"
cd "$work"
mkdir out
PATH=$(llvm-config --bindir 2>/dev/null || llvm-config-14 --bindir):$PATH

compile() { # TRIPLE KIND FLAG...
    triple=$1 macro=$(echo "$2" | tr a-z A-Z)
    shift 2
    clang --target="$triple" -D"$macro" -Os -ffreestanding -fno-stack-protector -fno-ident \
        -fno-asynchronous-unwind-tables -fomit-frame-pointer -ffile-compilation-dir=. "$@" -c standin.c -o standin.o
}

windows() { # ARCH CPU DLLTOOL-MACHINE
    mkdir "out/Windows-$1"
    printf 'LIBRARY kernel32.dll\nEXPORTS\nGetStdHandle@4\nWriteFile@20\nExitProcess@4\n' >kernel32.def
    [ "$1" = win32 ] || sed -i 's/@.*//' kernel32.def
    llvm-dlltool -m "$3" -k -d kernel32.def -l kernel32.lib
    for kind in program runtime library companion; do
        compile "$2-pc-windows-msvc" $kind -g -gcodeview
        how='/dll /noentry'
        [ $kind != program ] || how='/entry:start /subsystem:console kernel32.lib'
        # The path is long, as real ones are: the packaged name must fit in its place.
        lld-link /nodefaultlib /debug /Brepro /pdbsourcepath:C:/build /pdb:standin.pdb /out:standin.bin $how standin.o \
            "/pdbaltpath:C:\\build\\agent\\workspace\\sample-game\\Output\\Binaries\\Windows-$1\\RelWithDebInfo\\$kind.pdb"
        mv standin.bin "out/Windows-$1/$kind"
        [ $kind = companion ] || mv standin.pdb "out/Windows-$1/$kind.pdb"
    done
}

linux() { # ARCH TRIPLE
    mkdir "out/Linux-$1"
    compile "$2" program -fno-pic
    ld.lld --build-id -s -static -e start standin.o -o "out/Linux-$1/program"
    for kind in runtime library companion; do
        compile "$2" $kind -fPIC
        ld.lld --build-id -s -shared standin.o -o "out/Linux-$1/$kind"
    done
}

macos() { # ARCH CPU
    mkdir "out/macOS-$1"
    for kind in program runtime library companion; do
        compile "$2-apple-macos11" $kind
        how="-dylib -install_name @rpath/$kind.dylib"
        [ $kind != program ] || how='-e _start'
        ld64.lld -arch "$2" -platform_version macos 11.0 11.0 -adhoc_codesign $how standin.o -o "out/macOS-$1/$kind"
        # Now a second pass through llvm-objcopy changes nothing but a stale signature.
        llvm-objcopy "out/macOS-$1/$kind"
    done
}

assembly() { # NAME REFERENCE...
    name=$1
    shift
    {
        for reference; do echo ".assembly extern '$reference' {}"; done
        echo ".assembly '$name' {}"
    } >assembly.il
    ilasm /quiet /dll /output:"$name.dll" assembly.il
    mv "$name.dll" out/managed/
}

windows win32 i686 i386
windows win64 x86_64 i386:x86-64
windows arm64 aarch64 arm64
linux x64 x86_64-linux-gnu
linux x86 i686-linux-gnu
linux arm64 aarch64-linux-gnu
linux arm armv7-linux-gnueabihf
macos x64 x86_64
macos arm64 arm64
mkdir out/macOS-universal out/Web-wasm
for kind in program runtime library companion; do
    llvm-lipo -create "out/macOS-x64/$kind" "out/macOS-arm64/$kind" -output "out/macOS-universal/$kind"
done
compile wasm32 program
wasm-ld --no-entry --allow-undefined --strip-all standin.o -o out/Web-wasm/program
mkdir out/managed
assembly System.Private.CoreLib
assembly mscorlib System.Private.CoreLib # ilasm makes every assembly refer to it
assembly System.Runtime System.Private.CoreLib System.Absent
assembly System.Collections System.Runtime
assembly System.Net.Http System.Runtime
assembly System.Xml System.Runtime
assembly Game.Shared System.Runtime
assembly Game.Client Game.Shared System.Collections
assembly Game.Server Game.Shared System.Net.Http

cd out
rm -f "$archive"
find . -type f -exec chmod 644 {} + -exec touch -t 198001020000 {} +
find . -type f | LC_ALL=C sort | zip -q -9 -X -@ "$archive"
