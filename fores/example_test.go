package fores_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/fopack/fopack/fores"
)

func Example() {
	out, err := os.CreateTemp("", "*.fores")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _, _ = out.Close(), os.Remove(out.Name()) }()
	files := []fores.File{fores.FileOf("Texts/intro.txt", []byte("War never changes."))} // or fores.Files(dir)
	if _, err := fores.Write(context.Background(), out, files, fores.Options{Level: fores.DefaultLevel}); err != nil {
		log.Panic(err)
	}

	size, _ := out.Seek(0, io.SeekEnd)
	pack, err := fores.Open(out, size)
	if err != nil {
		log.Panic(err)
	}
	for _, entry := range pack.Entries {
		text, err := io.ReadAll(pack.Open(entry))
		fmt.Println(entry.Path, string(text), err)
	}
	// Output: Texts/intro.txt War never changes. <nil>
}
