// Command makemsi turns a finished client into an installer, as wixl does, so that
// the benchmark can time that step of a build alone.
//
//	makemsi CLIENT_DIR OUT.msi
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/msi"
	"github.com/fopack/fopack/postfix"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: makemsi CLIENT_DIR OUT.msi")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(client, output string) error {
	files, err := content.List(client)
	if err != nil {
		return err
	}
	for i, f := range files {
		files[i].Packed = postfix.IsPack(f.Path)
	}
	out, err := os.Create(output)
	if err != nil {
		return err
	}
	product := msi.Product{NiceName: "MyGame", MainBase: "MyGame", Version: "1.4.0", UpgradeCode: "6f1d2c3a-58b7-4e0c-9a41-7d2e5b8c0f13", Arch: "win64"}
	return errors.Join(msi.Write(context.Background(), out, product, files, msi.Options{Level: 6}), out.Close())
}
