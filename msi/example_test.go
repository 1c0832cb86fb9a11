package msi_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/fopack/fopack/msi"
)

func Example() {
	product := msi.Product{
		NiceName: "MyGame", MainBase: "MyGame", Version: "1.4.0", Arch: "win64",
		UpgradeCode: "5f0c2a1e-7b3d-4c9a-8e61-0d2f4b6a8c13",
	}
	out, err := os.CreateTemp("", "*.msi")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _, _ = out.Close(), os.Remove(out.Name()) }()
	files := []msi.Input{msi.InputOf("MyGame.exe", []byte("the program"))} // or msi.Inputs(dir)
	if err := msi.Write(context.Background(), out, product, files, msi.Options{Level: 6}); err != nil {
		log.Panic(err)
	}

	size, _ := out.Seek(0, io.SeekEnd)
	installer, err := msi.Open(out, size)
	if err != nil {
		log.Panic(err)
	}
	for _, file := range installer.Files {
		fmt.Println(file.Path)
	}
	// Unordered output:
	// INSTALLED
	// MyGame.exe
}
